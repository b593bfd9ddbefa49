#include "format/unscaled.h"

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "base/text/typed_text.h"

namespace tailrace {

// NOLINTNEXTLINE(*-member-init): only the bytes that are written are shown.
Unscaled::Unscaled(Bytes digits) {
  constexpr std::size_t digits_in_a_word = 18;
  constexpr std::size_t most_digits = 95;
  const bool is_negative = digits.starts_with('-');
  if (digits.size() <= digits_in_a_word) {
    std::uint64_t number = 0;
    for (const char digit : digits) {
      if (is_digit(digit)) number = number * 10 + static_cast<unsigned>(digit - '0');
    }
    const std::uint64_t word = __builtin_bswap64(is_negative ? -number : number);
    std::memcpy(&bytes_[bytes_.size() - sizeof word], &word, sizeof word);
    start_ = bytes_.size() - 1 - std::bit_width(number - (is_negative && number != 0 ? 1 : 0)) / 8;
    return;
  }

  if (digits.size() > most_digits) throw DecodeError{"a decimal has too many digits"};
  bytes_.fill(0);
  const auto each_byte = [&](unsigned carry, auto next) {
    for (auto byte = bytes_.rbegin(); byte != bytes_.rend(); ++byte, carry >>= 8) {
      carry += next(static_cast<std::uint8_t>(*byte));
      *byte = static_cast<char>(carry);
    }
  };
  for (const char digit : digits) {
    if (is_digit(digit)) each_byte(digit - '0', [](unsigned byte) { return byte * 10; });
  }
  if (is_negative) each_byte(1, [](unsigned byte) { return byte ^ 0xffU; });
  start_ = 0;
  while (start_ + 1 < bytes_.size() &&
         bytes_[start_] == ((bytes_[start_ + 1] & 0x80) != 0 ? '\xff' : '\0')) {
    ++start_;
  }
}

}  // namespace tailrace
