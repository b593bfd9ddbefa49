#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

// Decimal digits for hot paths. Each function returns the end of what it wrote.
namespace tailrace {

inline constexpr std::size_t max_integer_bytes = 20;

inline constexpr std::array<char, 200> digit_pairs = [] {
  std::array<char, 200> pairs{};
  for (std::size_t i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

// Exactly `width` digits, with leading zeros. `number` must fit in them.
inline char* write_padded(char* out, std::uint32_t number, std::size_t width) {
  std::size_t left = width;
#pragma GCC unroll 5
  for (; left >= 2; left -= 2) {
    std::memcpy(out + left - 2, &digit_pairs[std::size_t{2} * (number % 100)], 2);
    number /= 100;
  }
  if (left == 1) *out = static_cast<char>('0' + number);
  return out + width;
}

namespace digit_words {

inline constexpr std::uint32_t past_eight = 100'000'000;
inline constexpr std::uint64_t zeros = 0x3030'3030'3030'3030;

// The eight digits of a number under `past_eight`, one in each byte, the first in the lowest. Each
// step halves all parts at once; its multiplication and shift divide them by 100, or by 10.
inline std::uint64_t spread(std::uint32_t number) {
  const std::uint64_t fours = number / 10'000 | std::uint64_t{number % 10'000} << 32;
  const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x0000'007f'0000'007f;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = twos * 103 >> 10 & 0x000f'000f'000f'000f;
  return tens | (twos - 10 * tens) << 8;
}

inline char* write_eight(char* out, std::uint32_t number) {
  const std::uint64_t text = spread(number) | zeros;
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text;
}

// Has no branch on the number of digits, which a processor cannot foresee in a column of data.
inline char* write_up_to_eight(char* out, std::uint32_t number) {
  const std::uint64_t values = spread(number);
  const int unused = std::countr_zero(values | std::uint64_t{1} << 56) / 8;
  const std::uint64_t text = (values | zeros) >> 8 * unused;
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - unused;
}

[[gnu::noinline]] inline char* write_over_eight(char* out, std::uint64_t number) {
  const std::uint64_t high = number / past_eight;
  out = high < past_eight
            ? write_up_to_eight(out, high)
            : write_eight(write_up_to_eight(out, high / past_eight), high % past_eight);
  return write_eight(out, number % past_eight);
}

}  // namespace digit_words

// Needs room for `max_integer_bytes`, and may overwrite any of them.
template <std::integral Number>
inline char* write_integer(char* out, Number number) {
  auto magnitude = static_cast<std::uint64_t>(+number);
  if (std::cmp_less(+number, 0)) {
    *out++ = '-';
    magnitude = -magnitude;
  }
  return magnitude < digit_words::past_eight ? digit_words::write_up_to_eight(out, magnitude)
                                             : digit_words::write_over_eight(out, magnitude);
}

}  // namespace tailrace
