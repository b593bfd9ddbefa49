#pragma once

#include <array>

#include "base/bytes.h"

namespace tailrace {

// A decimal without its point, as Avro and Java's BigInteger keep it: big-endian two's complement,
// as short as it can be.
class Unscaled {
 public:
  // `digits` are as in `-0.50`. Throws DecodeError if there are more than 95.
  explicit Unscaled(Bytes digits);

  [[nodiscard]] Bytes bytes() const { return {bytes_.data() + start_, bytes_.size() - start_}; }

 private:
  std::array<char, 40> bytes_;  // Set from `start_` on.
  std::size_t start_;
};

}  // namespace tailrace
