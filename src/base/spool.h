#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/file.h"

namespace tailrace {

// Holds records until they can be used: in memory up to `memory_bytes`, then in an unlinked
// temporary file. Append them all, then read them. Used from one thread at a time.
// After any call throws (a full disk), `clear` it and start over.
class Spool {
 public:
  explicit Spool(std::size_t memory_bytes) : memory_bytes_{memory_bytes} {}

  // Copies `head` and `body` as one record; the caller may reuse them at once.
  void append(Bytes head, Bytes body = {});

  // Bytes held. `truncate` to an earlier size forgets the records appended since.
  [[nodiscard]] std::uint64_t size() const { return file_bytes_ + memory_.size(); }
  void truncate(std::uint64_t size);
  void clear();

  // Moves what is in memory to the file, and frees that memory.
  void spill();
  [[nodiscard]] std::size_t memory_used() const { return memory_.size(); }

  // The next record in the order appended. The view is valid until the next call.
  [[nodiscard]] std::optional<Bytes> next();
  [[nodiscard]] bool exhausted() const { return read_ == size(); }

 private:
  void write_out(Bytes bytes);
  Bytes read(std::size_t size);

  std::size_t memory_bytes_;
  std::optional<File> file_;
  std::uint64_t file_bytes_ = 0;  // Whole records; those in `memory_` follow them.
  Buffer memory_;
  std::uint64_t read_ = 0;
  Buffer window_;  // The part of the file being read.
  std::uint64_t window_start_ = 0;
};

}  // namespace tailrace
