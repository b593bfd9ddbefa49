#pragma once

#include <charconv>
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
