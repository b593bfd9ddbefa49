#include "change/timestamp.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {

std::optional<Timestamp> Timestamp::parse(std::string_view text) {
  const auto [wall_digits, logical_digits] = cut(text, '.');
  // The text is a decimal, so `.5` could mean 5 as well as 5000000000.
  if (!all_digits(wall_digits) || (logical_digits && logical_digits->size() != 10)) {
    return std::nullopt;
  }
  const auto nanoseconds = parse_number<std::int64_t>(wall_digits);
  const auto count = parse_number<std::uint32_t>(logical_digits.value_or("0"));
  if (!nanoseconds || !count) return std::nullopt;
  return Timestamp{WallTime{Duration{*nanoseconds}}, *count};
}

std::string Timestamp::text() const {
  return fmt::format("{}.{:010}", wall.time_since_epoch().count(), logical);
}

std::string Timestamp::sortable_text() const {
  const WallTime second = std::chrono::floor<std::chrono::seconds>(wall);
  std::string digits = to_text(second);
  std::erase_if(digits, [](char c) { return !is_digit(c); });
  return fmt::format("{}{:09}{:010}", digits, (wall - second).count(), logical);
}

}  // namespace tailrace
