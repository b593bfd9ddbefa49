#pragma once

#include <cstddef>

#include "base/bytes.h"

namespace tailrace::mysql::binlog {

// Reads the stored form of one DECIMAL(precision, scale).
class DecimalLayout {
 public:
  // A sign, a leading zero, a point and 81 digits, and slack for whole-group stores.
  static constexpr std::size_t max_text_bytes = 96;

  DecimalLayout() = default;
  // Throws DecodeError for a pair that no server allows.
  DecimalLayout(unsigned precision, unsigned scale);

  [[nodiscard]] std::size_t stored_bytes() const { return stored_bytes_; }

  // Writes plain digits with the scale kept, as in `-0.50`, and returns their end. `stored` has
  // `stored_bytes()`, and `out` room for `max_text_bytes`. Throws DecodeError for a group of
  // digits that is out of range.
  char* write_text(char* out, Bytes stored) const;

 private:
  unsigned integer_digits_ = 0;
  unsigned scale_ = 0;
  std::size_t stored_bytes_ = 0;
};

}  // namespace tailrace::mysql::binlog
