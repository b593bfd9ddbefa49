#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string>

#include "base/bytes.h"

namespace tailrace {

// Text that is known when a plan is made. It is padded to whole blocks, so that copying it takes a
// few stores of a fixed size and no call. The first block, which is all of most, is held in place.
class Literal {
 public:
  explicit Literal(Bytes text = {}) : size_{text.size()} {
    rest_ = text.substr(text.copy(first_.data(), block_bytes));
    rest_.resize((rest_.size() + block_bytes - 1) / block_bytes * block_bytes);
  }

  [[nodiscard]] std::size_t room() const { return block_bytes + rest_.size(); }

  // Returns the end of the text.
  char* write(char* out) const {
    const std::size_t size = size_;
    std::memcpy(out, first_.data(), block_bytes);
    for (std::size_t done = block_bytes; done < size; done += block_bytes) [[unlikely]] {
      std::memcpy(out + done, rest_.data() + (done - block_bytes), block_bytes);
    }
    return out + size;
  }

 private:
  static constexpr std::size_t block_bytes = 32;

  std::array<char, block_bytes> first_{};
  std::size_t size_;
  std::string rest_;
};

}  // namespace tailrace
