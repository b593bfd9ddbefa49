#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

// Letter case here is ASCII's.
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b);

[[nodiscard]] std::string_view trim(std::string_view text);
// Keeps empty parts, so the result is never empty.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// Lower case. `write_hex` needs room for two characters a byte, and returns their end.
[[nodiscard]] std::string to_hex(Bytes bytes);
char* write_hex(char* out, Bytes bytes);
// Nothing unless `text` is pairs of hex digits, in either case.
[[nodiscard]] std::optional<std::string> from_hex(std::string_view text);

// Removes the first character of `utf8`, which is not empty.
[[nodiscard]] inline std::uint32_t take_code_point(std::string_view& utf8) {
  const auto first = static_cast<std::uint8_t>(utf8.front());
  const int ones = std::countl_one(first);
  const std::size_t size = std::clamp<std::size_t>(ones, 1, utf8.size());
  std::uint32_t code = first & 0x7fU >> ones;
  for (const char more : utf8.substr(1, size - 1)) code = code << 6 | (more & 0x3f);
  utf8.remove_prefix(size);
  return code;
}

// Needs room for four bytes, and returns their end.
inline char* write_utf8(char* out, char32_t code) {
  constexpr std::uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
  int following = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  *out++ = static_cast<char>(lead_bits[following] | code >> 6 * following);
  while (following-- > 0) *out++ = static_cast<char>(0x80 | (code >> 6 * following & 0x3f));
  return out;
}

// The candidate that `typed` is most likely a slip for, if any is close.
[[nodiscard]] std::optional<std::string> nearest(std::string_view typed,
                                                 std::span<const std::string> candidates);

// Nothing unless all of `text` is one number that fits.
template <typename Number, typename... Base>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace tailrace
