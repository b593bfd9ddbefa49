#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "base/buffer.h"
#include "base/io/file.h"
#include "change/position/coordinate.h"

namespace tailrace::mysql {

// Splits one binlog file into events. Throws GapError where it is cut off or not a binlog.
class EventFile {
 public:
  explicit EventFile(const std::filesystem::path& path);

  // Nothing at the file's end. The view is valid until the next call.
  [[nodiscard]] std::optional<Bytes> next();

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  void seek(std::uint64_t offset);

 private:
  // The `size` bytes at `offset_`, which the file has.
  Bytes peek(std::size_t size);
  [[noreturn]] void throw_damaged(const std::string& what, const std::string& fix) const;

  File file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  Buffer window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace tailrace::mysql
