#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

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

// Needs room for `max_integer_bytes`.
template <std::integral Number>
char* write_integer(char* out, Number number) {
  return std::to_chars(out, out + max_integer_bytes, number).ptr;
}

}  // namespace tailrace
