#pragma once

#include <cstddef>
#include <cstring>
#include <string>

#include "base/bytes.h"

namespace tailrace {

// Text that is known when a plan is made. It is padded to whole blocks, so that copying it takes a
// few stores of a fixed size and no call.
class Literal {
 public:
  explicit Literal(Bytes text = {}) : padded_{text}, size_{text.size()} {
    padded_.resize((size_ / block_bytes + 1) * block_bytes);
  }

  [[nodiscard]] std::size_t room() const { return padded_.size(); }

  // Returns the end of the text.
  char* write(char* out) const {
    const char* from = padded_.data();
    const std::size_t size = size_;
    std::memcpy(out, from, block_bytes);
    for (std::size_t done = block_bytes; done < size; done += block_bytes) {
      std::memcpy(out + done, from + done, block_bytes);
    }
    return out + size;
  }

 private:
  static constexpr std::size_t block_bytes = 32;

  std::string padded_;
  std::size_t size_;
};

}  // namespace tailrace
