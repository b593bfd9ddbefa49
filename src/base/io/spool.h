#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/io/file.h"

namespace tailrace {

// A share of the memory that all spools of the process may hold together. Without that bound, one
// large transaction would cost its size for each of a thousand readers.
class SpoolLoan {
 public:
  static constexpr std::size_t free_bytes = 64 << 10;
  static constexpr std::size_t shared_bytes = 96 << 20;

  SpoolLoan() = default;
  SpoolLoan(SpoolLoan&& other) noexcept : borrowed_{std::exchange(other.borrowed_, 0)} {}
  SpoolLoan& operator=(SpoolLoan&& other) noexcept {
    std::swap(borrowed_, other.borrowed_);
    return *this;
  }
  ~SpoolLoan();

  // Whether the holder may have `bytes` in memory; borrows more if need be.
  [[nodiscard]] bool covers(std::size_t bytes) {
    return bytes <= free_bytes + borrowed_ || borrow(bytes);
  }
  // Other spools may be short of memory.
  [[nodiscard]] bool is_wanted_back() const;

 private:
  bool borrow(std::size_t bytes);

  std::size_t borrowed_ = 0;
};

// Holds records until they can be used: in memory up to `memory_bytes` or its loan, then in an
// unlinked temporary file. Append them all, then read them. Used from one thread at a time.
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
  [[nodiscard]] std::uint64_t unread() const { return size() - read_; }
  [[nodiscard]] bool exhausted() const { return unread() == 0; }
  // Reads from the first record again.
  void rewind() {
    read_ = window_start_ = 0;
    window_.clear();
  }

 private:
  void write_out(Bytes bytes);
  Bytes read(std::size_t size);

  std::size_t memory_bytes_;
  std::optional<File> file_;
  std::uint64_t file_bytes_ = 0;  // Whole records; those in `memory_` follow them.
  Buffer memory_;
  SpoolLoan loan_;
  std::uint64_t read_ = 0;
  Buffer window_;  // The part of the file being read.
  std::uint64_t window_start_ = 0;
};

}  // namespace tailrace
