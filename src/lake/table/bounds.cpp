#include "lake/table/bounds.h"

#include <algorithm>
#include <cmath>

#include "base/text/text.h"

namespace tailrace::lake {
namespace {

constexpr std::size_t bound_characters = 16;

template <typename Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::optional<std::string> number_bound(const parquet::Field& field, Bytes value) {
  using enum parquet::Type;
  const parquet::Cell cell{.value = value};
  if (field.type == int32 || field.type == date) return std::string{value.substr(0, 4)};
  if ((field.type == float32 || field.type == float64) && std::isnan(cell.as<double>()))
    return std::nullopt;
  if (field.type == float32) return little_endian(static_cast<float>(cell.as<double>()));
  if (field.type != decimal) return std::string{value};
  std::string digits{value.rbegin(), value.rend()};
  const auto is_sign_of = [](char byte, char next) {
    return byte == ((next & 0x80) != 0 ? '\xff' : 0);
  };
  while (digits.size() > 1 && is_sign_of(digits[0], digits[1])) digits.erase(0, 1);
  return digits;
}

// The code points of text, or the bytes of binary, that a bound keeps. `value` is left with the
// rest.
std::u32string take_units(Bytes& value, bool is_text) {
  std::u32string units;
  while (!value.empty() && units.size() < bound_characters) {
    units += static_cast<char32_t>(is_text ? take_code_point(value)
                                           : static_cast<std::uint8_t>(value.front()));
    if (!is_text) value.remove_prefix(1);
  }
  return units;
}

std::string bytes_of(const std::u32string& units, bool is_text) {
  std::string bytes;
  for (const char32_t unit : units) {
    char utf8[4] = {static_cast<char>(unit)};
    bytes.append(utf8, is_text ? write_utf8(utf8, unit) : utf8 + 1);
  }
  return bytes;
}

std::optional<std::string> bound_of(const parquet::Field& field, Bytes value, bool is_upper) {
  if (parquet::width_of(field.type) != 0) return number_bound(field, value);
  if (field.type == parquet::Type::float_list) return std::nullopt;
  const bool is_text = field.type == parquet::Type::string;
  std::u32string units = take_units(value, is_text);
  if (is_upper && !value.empty()) {
    const char32_t highest = is_text ? 0x10ffff : 0xff;
    while (!units.empty() && units.back() == highest) units.pop_back();
    if (units.empty()) return std::nullopt;
    units.back() = units.back() == 0xd7ff ? 0xe000 : units.back() + 1;  // No surrogates.
  }
  return bytes_of(units, is_text);
}

}  // namespace

std::optional<std::string> lower_bound_of(const parquet::Field& field, Bytes value) {
  return bound_of(field, value, false);
}

std::optional<std::string> upper_bound_of(const parquet::Field& field, Bytes value) {
  return bound_of(field, value, true);
}

}  // namespace tailrace::lake
