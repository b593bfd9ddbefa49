#include "sql/expression/decimal.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::sql::decimal {
namespace {

using Units = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                            boost::multiprecision::et_off>;

// The servers keep nine words of nine digits, with the point between two words.
constexpr int word_digits = 9;
constexpr int most_words = 9;
constexpr int quick_digits = 18;

int words(int digits) { return (digits + word_digits - 1) / word_digits; }

[[noreturn]] void throw_out_of_range() { throw DecodeError{"a DECIMAL is out of range"}; }

Units power(int exponent) {
  if (exponent > quick_digits) return pow(Units{10}, exponent);
  std::uint64_t result = 1;
  while (exponent-- > 0) result *= 10;
  return result;
}

struct Number {
  Units units;
  int scale = 0;

  static Number of(Bytes text) {
    Number number;
    std::uint64_t pending = 0;
    int count = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '.') number.scale = static_cast<int>(text.size() - i - 1);
      if (!is_digit(text[i])) continue;
      if (count == quick_digits) {
        number.units = (number.units * power(count)) + pending;
        pending = count = 0;
      }
      pending = pending * 10 + (text[i] - '0');
      ++count;
    }
    number.units = number.units.is_zero() ? Units{pending} : number.units * power(count) + pending;
    if (text.starts_with('-')) number.units = -number.units;
    return number;
  }

  // Digits past `other` are cut off.
  [[nodiscard]] Units at(int other) const {
    if (other == scale) return units;
    return other > scale ? units * power(other - scale) : units / power(scale - other);
  }

  [[nodiscard]] Bytes text(Arena& arena) const {
    const Units size = abs(units);
    std::string digits =
        size <= UINT64_MAX ? std::to_string(size.convert_to<std::uint64_t>()) : size.str();
    const int whole = std::max(static_cast<int>(digits.size()) - scale, 0);
    if (const int room = most_words - words(whole); words(scale) > room) {
      if (room < 1) throw_out_of_range();
      return Number{at(room * word_digits), room * word_digits}.text(arena);
    }
    if (whole > static_cast<int>(max_digits)) throw_out_of_range();
    if (whole == 0) digits.insert(0, scale + 1 - digits.size(), '0');
    const std::size_t before = digits.size() - scale;
    char* const begin = arena.allocate(digits.size() + 2);
    char* end = std::fill_n(begin, units.sign() < 0 ? 1 : 0, '-');
    end = std::copy_n(digits.data(), before, end);
    if (scale != 0) end = std::copy_n(digits.data() + before, scale, std::fill_n(end, 1, '.'));
    return {begin, end};
  }
};

// Most numbers are short enough for the machine's own arithmetic.
struct Short {
  std::int64_t units = 0;
  int scale = 0;

  // So many characters leave room for a product, or for a sum at another's scale.
  static bool fit(Bytes a, Bytes b) { return a.size() + b.size() <= quick_digits; }

  static Short of(Bytes text) {
    Short number;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '.') number.scale = static_cast<int>(text.size() - i - 1);
      if (is_digit(text[i])) number.units = number.units * 10 + (text[i] - '0');
    }
    if (text.starts_with('-')) number.units = -number.units;
    return number;
  }

  [[nodiscard]] Bytes text(Arena& arena) const {
    constexpr std::size_t room = quick_digits + 4;
    char* const end = arena.allocate(room) + room;
    char* begin = end;
    std::int64_t rest = std::abs(units);
    for (int place = 0; rest != 0 || place <= scale; ++place, rest /= 10) {
      if (place == scale && scale != 0) *--begin = '.';
      *--begin = static_cast<char>('0' + rest % 10);
    }
    if (units < 0) *--begin = '-';
    return {begin, end};
  }
};

Bytes short_sum(Bytes a, Bytes b, int sign, Arena& arena) {
  Short x = Short::of(a);
  Short y = Short::of(b);
  for (; x.scale < y.scale; ++x.scale) x.units *= 10;
  for (; y.scale < x.scale; ++y.scale) y.units *= 10;
  return Short{x.units + sign * y.units, x.scale}.text(arena);
}

// Gives `combine` both in units of the finer scale.
Number aligned(Bytes a, Bytes b, auto combine) {
  const Number x = Number::of(a);
  const Number y = Number::of(b);
  const int scale = std::max(x.scale, y.scale);
  return {combine(x.at(scale), y.at(scale)), scale};
}

// Neither has a sign, or a zero before its first whole digit.
int compare_sizes(Bytes a, Bytes b) {
  const std::size_t point_a = std::min(a.find('.'), a.size());
  const std::size_t point_b = std::min(b.find('.'), b.size());
  if (point_a != point_b) return point_a < point_b ? -1 : 1;
  const std::size_t shared = std::min(a.size(), b.size());
  if (const int order = a.substr(0, shared).compare(b.substr(0, shared)); order != 0) return order;
  return static_cast<int>(!is_zero(a.substr(shared))) -
         static_cast<int>(!is_zero(b.substr(shared)));
}

}  // namespace

int compare(Bytes a, Bytes b) {
  const bool is_negative = a.starts_with('-');
  if (is_negative == b.starts_with('-'))
    return is_negative ? compare_sizes(b.substr(1), a.substr(1)) : compare_sizes(a, b);
  return is_negative ? -1 : 1;
}

std::size_t whole_digits(Bytes a) {
  const Bytes whole = cut(a, '.').before;
  return whole.size() - std::min(whole.find_first_not_of("-0"), whole.size());
}

Bytes add(Bytes a, Bytes b, Arena& arena) {
  return Short::fit(a, b) ? short_sum(a, b, 1, arena) : aligned(a, b, std::plus{}).text(arena);
}
Bytes subtract(Bytes a, Bytes b, Arena& arena) {
  return Short::fit(a, b) ? short_sum(a, b, -1, arena) : aligned(a, b, std::minus{}).text(arena);
}
Bytes remainder(Bytes a, Bytes b, Arena& arena) {
  return aligned(a, b, std::modulus{}).text(arena);
}
Bytes quotient(Bytes a, Bytes b, Arena& arena) {
  return Number{aligned(a, b, std::divides{}).units}.text(arena);
}

Bytes multiply(Bytes a, Bytes b, unsigned max_scale, Arena& arena) {
  if (Short::fit(a, b)) {
    const Short x = Short::of(a);
    const Short y = Short::of(b);
    return Short{x.units * y.units, x.scale + y.scale}.text(arena);
  }
  const Number x = Number::of(a);
  const Number y = Number::of(b);
  const Number product{x.units * y.units, x.scale + y.scale};
  const int scale = std::min(product.scale, word_digits * words(static_cast<int>(max_scale) + 1));
  return Number{product.at(scale), scale}.text(arena);
}

// The quotient has whole words, and what those of the operands leave free counts as its increment.
Bytes divide(Bytes a, Bytes b, unsigned increment, Arena& arena) {
  const Number x = Number::of(a);
  const Number y = Number::of(b);
  if (x.units.is_zero()) return "0";
  const int scale = word_digits * std::max(words(x.scale) + words(y.scale),
                                           words(x.scale + y.scale + static_cast<int>(increment)));
  return Number{x.at(scale + y.scale) / y.units, scale}.text(arena);
}

Bytes round(Bytes a, int scale, Rounding rounding, Arena& arena) {
  const std::size_t point = a.find('.');
  if (scale == (point == Bytes::npos ? 0 : static_cast<int>(a.size() - point - 1))) return a;
  const Number x = Number::of(a);
  Number result{x.at(scale), scale};
  const Units lost = scale < x.scale ? x.units - result.at(x.scale) : Units{};
  const bool goes_out = rounding == Rounding::nearest ? 2 * abs(lost) >= power(x.scale - scale)
                        : rounding == Rounding::down  ? lost.sign() < 0
                                                      : rounding == Rounding::up && lost.sign() > 0;
  if (goes_out) result.units += lost.sign();
  return (scale < 0 ? Number{result.at(0)} : result).text(arena);
}

Bytes leading_number(Bytes text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::size_t at = 0;
  const auto take = [&](Bytes choices) {
    const bool is_there = at < text.size() && choices.find(text[at]) != Bytes::npos;
    at += is_there ? 1 : 0;
    return is_there;
  };
  const auto take_digits = [&] {
    const std::size_t start = at;
    while (at < text.size() && is_digit(text[at])) ++at;
    return at != start;
  };
  take("+-");
  const bool has_whole = take_digits();
  if (const bool has_fraction = take(".") && take_digits(); !has_whole && !has_fraction) return {};
  const std::size_t mantissa = at;
  if (take("eE")) take("+-");
  return text.substr(0, at != mantissa && take_digits() ? at : mantissa);
}

std::optional<Bytes> of_text(Bytes text, Arena& arena) {
  text = leading_number(text);
  const std::size_t end = std::min(text.find_first_of("eE"), text.size());
  const Bytes exponent =
      end == text.size() ? "0" : text.substr(end + (text[end + 1] == '+' ? 2 : 1));
  const int shift = parse_number<std::int8_t>(exponent).value_or(INT8_MAX);
  if (end + std::abs(shift) > max_digits + 2) return std::nullopt;
  Number number = Number::of(text.substr(0, end));
  number.scale -= shift;
  if (abs(number.at(0)) >= power(max_digits)) return std::nullopt;
  return (number.scale < 0 ? Number{number.at(0)} : number).text(arena);
}

Bytes comparable(Bytes text, Arena& arena) {
  if (const std::optional<Bytes> exact = of_text(text, arena)) return *exact;
  const std::string number{leading_number(text)};
  const double near = std::clamp(std::strtod(number.c_str(), nullptr), -1e20, 1e20);
  return of_text(fmt::format("{:.38f}", near), arena).value();
}

}  // namespace tailrace::sql::decimal
