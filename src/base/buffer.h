#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/bytes.h"

namespace tailrace {

// A growing block of bytes for hot paths: unlike std::string, it hands out room without
// zeroing it. Growth moves the block, and so ends every view and pointer into it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  // Room for at least `size` more bytes. Write there, then call `advance_to` with their end.
  [[nodiscard]] char* room(std::size_t size) {
    if (size >= static_cast<std::size_t>(limit_ - end_)) [[unlikely]] {
      grow(size);
    }
    return end_;
  }
  void advance_to(char* end) { end_ = end; }

  void append(Bytes bytes) {
    if (bytes.empty()) return;
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    end_ += bytes.size();
  }
  void append(char byte) {
    *room(1) = byte;
    ++end_;
  }

  [[nodiscard]] char* data() { return begin_; }
  [[nodiscard]] Bytes view() const { return {begin_, size()}; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  void truncate(std::size_t size) { end_ = begin_ + size; }

  // Also gives back what one outsized value made it take.
  void clear() {
    end_ = begin_;
    if (limit_ - begin_ > kept_bytes) [[unlikely]] {
      Buffer{}.swap(*this);
    }
  }

  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

 private:
  static constexpr std::ptrdiff_t kept_bytes = 32 << 20;

  void grow(std::size_t extra);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace tailrace
