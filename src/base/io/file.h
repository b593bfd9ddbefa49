#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace tailrace {

// Throws for the current errno: TransientError where room or descriptors ran out, else Error.
// `action` reads like "write /var/feed/x".
[[noreturn]] void throw_errno(std::string_view action);

// An open file descriptor. Every failure throws through `throw_errno`.
class File {
 public:
  // `flags` and `mode` are open(2)'s.
  File(const std::filesystem::path& path, int flags, mode_t mode = 0666);
  // An unlinked file in $TMPDIR, or in /var/tmp, since /tmp is often memory.
  static File temporary();
  // Another descriptor for what `descriptor` refers to.
  static File duplicate(int descriptor, std::string name);
  // Owns what a call such as socket(2) has just returned, or throws for its failure.
  static File adopt(int descriptor, std::string_view name);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  void write_at(std::uint64_t offset, Bytes bytes) const;
  // Fewer than `size` bytes only at the end of the file.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, char* into, std::size_t size) const;
  [[nodiscard]] std::uint64_t size() const;
  void sync() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  File(int descriptor, std::string name) : descriptor_{descriptor}, name_{std::move(name)} {}

  int descriptor_;
  std::string name_;
};

// Nobody reads the output any more, as after `| head`. Not a failure.
class OutputClosed : public std::exception {};

// Both throw OutputClosed; the first also Error. SIGPIPE must be ignored.
void write_to_stdout(Bytes bytes);
void check_stdout_is_read();

}  // namespace tailrace
