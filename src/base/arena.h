#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

// Scratch memory for one row's values. What it hands out stays put until `reset`.
class Arena {
 public:
  [[nodiscard]] char* allocate(std::size_t size) {
    if (size >= left_) [[unlikely]] {
      add_block(size);
    }
    char* result = next_;
    next_ += size;
    left_ -= size;
    return result;
  }

  [[nodiscard]] Bytes copy(Bytes bytes) {
    char* place = allocate(bytes.size());
    std::copy_n(bytes.data(), bytes.size(), place);
    return {place, bytes.size()};
  }

  void reset() {
    overflow_.clear();
    next_ = first_.get();
    left_ = block_bytes;
  }

 private:
  using Block = std::unique_ptr<char[]>;
  static constexpr std::size_t block_bytes = 64 << 10;

  [[gnu::noinline]] void add_block(std::size_t size) {
    left_ = std::max(size, block_bytes);
    next_ = overflow_.emplace_back(std::make_unique_for_overwrite<char[]>(left_)).get();
  }

  Block first_ = std::make_unique_for_overwrite<char[]>(block_bytes);
  std::vector<Block> overflow_;
  char* next_ = first_.get();
  std::size_t left_ = block_bytes;
};

}  // namespace tailrace
