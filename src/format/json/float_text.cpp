#include "format/json/float_text.h"

#include <dragonbox/dragonbox.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "base/bytes.h"
#include "base/text/digits.h"

namespace tailrace {
namespace {

// Up to 19 places: two zeros, then the 17 digits of a double.
constexpr std::array<std::uint64_t, 20> one_in_place = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

[[gnu::noinline]] char* write_any_float(char* out, std::floating_point auto number) {
  if (std::isfinite(number)) return std::to_chars(out, out + max_float_bytes, number).ptr;
  const Bytes infinity = number > 0 ? R"("Infinity")" : R"("-Infinity")";
  const Bytes name = std::isnan(number) ? R"("NaN")" : infinity;
  return std::copy(name.begin(), name.end(), out);
}

// Takes a shorter way for everyday numbers. From 0.001 up, an exponent saves room only for five or
// more zeros at the end. And while every integer exists in the type, the shortest digits have the
// same whole part as the number.
template <std::floating_point Float>
char* write_float(char* out, Float number) {
  constexpr Float past_exact_integers = std::uint64_t{1} << std::numeric_limits<Float>::digits;
  const Float magnitude = std::abs(number);
  if (!(magnitude >= Float{1} / 1000 && magnitude < past_exact_integers)) {
    return write_any_float(out, number);
  }
  const auto whole = static_cast<std::int64_t>(magnitude);
  const bool is_whole = static_cast<Float>(whole) == magnitude;
  if (is_whole && whole % 100'000 == 0) return write_any_float(out, number);
  if (number < 0) *out++ = '-';
  char* const point = write_integer(out, whole);
  if (is_whole) return point;

  const auto shortest = jkj::dragonbox::to_decimal(magnitude);
  const std::uint64_t one = one_in_place[static_cast<std::size_t>(-shortest.exponent)];
  // A 1 in front keeps the fraction's leading zeros, and then gives way to the point.
  char* const end =
      write_integer(point, shortest.significand - static_cast<std::uint64_t>(whole) * one + one);
  *point = '.';
  return end;
}

}  // namespace

[[gnu::flatten, gnu::noinline]] char* write_json_float(char* out, float number) {
  return write_float(out, number);
}
[[gnu::flatten, gnu::noinline]] char* write_json_float(char* out, double number) {
  return write_float(out, number);
}

}  // namespace tailrace
