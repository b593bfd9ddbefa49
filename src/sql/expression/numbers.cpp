// Arithmetic, and the functions of numbers.
#include <algorithm>
#include <cmath>

#include "base/text/text.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

using Wide = __int128;
using decimal::Rounding;

unsigned max_scale(const Scope& scope) { return scope.is_mariadb() ? 38 : 30; }
unsigned bounded(unsigned digits) { return std::min(digits, any_digits); }

Wide widen(const Value& value, Type type) {
  return type == Type::integer ? Wide{value.as_int()} : Wide{value.as_uint()};
}

Value narrow(Wide number, Type type) {
  if (type == Type::integer ? number < INT64_MIN || number > INT64_MAX
                            : number < 0 || number > UINT64_MAX)
    throw DecodeError{type == Type::integer ? "a BIGINT is out of range"
                                            : "a BIGINT UNSIGNED is out of range"};
  return Value::of_uint(static_cast<std::uint64_t>(number));
}

Value whole_of(Bytes digits, Type type) {
  const bool is_negative = digits.starts_with('-');
  const auto size = parse_number<std::uint64_t>(digits.substr(is_negative ? 1 : 0));
  return narrow(!size ? Wide{UINT64_MAX} + 1 : is_negative ? -Wide{*size} : Wide{*size}, type);
}

Value finite(double number) {
  if (!std::isfinite(number)) throw DecodeError{"a DOUBLE is out of range"};
  return Value::of_double(number);
}

// `sign` is that of + - * or %, or `d` for DIV.
unsigned result_digits(char sign, const Typed& a, const Typed& b) {
  if (sign == '+' || sign == '-') return bounded(std::max(a.digits, b.digits) + 1);
  return bounded(sign == '*'   ? a.digits + b.digits
                 : sign == '%' ? a.digits + 1
                               : a.digits + b.scale + 1);
}

Typed whole_arithmetic(Call& call, char sign) {
  const Type a = call[0].type;
  const Type b = call[1].type;
  const Type type = sign == '%' ? a : std::max(a, b);
  return call.strict({type, {}, 0, std::min(result_digits(sign, call[0], call[1]), 20U)},
                     [=](Operands values) -> Computed {
                       const Wide x = widen(values[0], a);
                       const Wide y = widen(values[1], b);
                       // Some versions miss the overflow of negating this.
                       if ((x == INT64_MIN && y == -1) || (y == INT64_MIN && (x == 0 || x == -1)))
                         return std::nullopt;
                       if (sign == '+' || sign == '-')
                         return narrow(sign == '+' ? x + y : x - y, type);
                       if (sign != '*')
                         return y == 0 ? Value{} : narrow(sign == '%' ? x % y : x / y, type);
                       // Only a product of two unsigned numbers can pass even 128 bits.
                       return narrow(x > INT64_MAX && y > INT64_MAX ? -1 : x * y, type);
                     });
}

unsigned division_increment(const Scope& scope) {
  return parse_number<unsigned>(scope.dialect.ask("@@div_precision_increment")).value_or(0);
}

Typed decimal_arithmetic(Call& call, char sign) {
  const Typed& a = call[0] = as_decimal(call[0], call.scope);
  const Typed& b = call[1] = as_decimal(call[1], call.scope);
  const unsigned increment = sign == '/' ? division_increment(call.scope) : 0;
  const unsigned most = max_scale(call.scope);
  const unsigned scale = sign == '*'   ? a.scale + b.scale
                         : sign == '/' ? a.scale + increment
                                       : std::max(a.scale, b.scale);
  // On MariaDB, such a result can be a zero which is less than 0.
  const bool keeps_sign = (sign == '%' || sign == '/') && call.scope.is_mariadb() &&
                          call.scope.dialect.ask("-5.0 % 5 < 0") == "1";
  // Hidden digits can make a divisor smaller than its scale says.
  const bool is_known = sign != '/' || b.column != nullptr || b.scale == 0;
  return call.strict(
      {Type::decimal, {}, std::min(scale, most), is_known ? result_digits(sign, a, b) : any_digits},
      [=, &dialect = call.scope.dialect](Operands values) -> Computed {
        const Bytes x = values[0].as_bytes();
        const Bytes y = values[1].as_bytes();
        Arena& arena = dialect.room_for();
        if (sign == '+') return Value::of_bytes(decimal::add(x, y, arena));
        if (sign == '-') return Value::of_bytes(decimal::subtract(x, y, arena));
        if (sign == '*') return Value::of_bytes(decimal::multiply(x, y, most, arena));
        if (decimal::is_zero(y)) return Value{};
        const Bytes result =
            sign == '/' ? decimal::divide(x, y, increment, arena) : decimal::remainder(x, y, arena);
        const bool is_negative = x.starts_with('-') != (sign == '/' && y.starts_with('-'));
        if (keeps_sign && is_negative && !decimal::is_zero(x) && decimal::is_zero(result))
          return result == "0" ? std::nullopt : Computed{dialect.keep("-" + std::string{result})};
        return Value::of_bytes(result);
      });
}

Typed real_arithmetic(Call& call, char sign) {
  for (Typed& each : call.operands) each = as_real(each);
  unsigned scale = std::max(call[0].scale, call[1].scale);
  if (sign == '/' && scale < free_scale)
    scale = std::min(scale + division_increment(call.scope), free_scale);
  return call.strict({Type::real, {}, scale}, [sign](Operands values) {
    const double x = values[0].as_double();
    const double y = values[1].as_double();
    if (sign != '/' && sign != '%')
      return finite(sign == '+' ? x + y : sign == '-' ? x - y : x * y);
    return y == 0 ? Value{} : finite(sign == '/' ? x / y : std::fmod(x, y));
  });
}

Typed bind_arithmetic(Call& call) {
  const char sign = call.name().front();
  if (!std::ranges::all_of(call.operands, &Typed::is_exact)) return real_arithmetic(call, sign);
  const bool is_whole = sign != '/' && std::ranges::all_of(call.operands, &Typed::is_whole);
  return is_whole ? whole_arithmetic(call, sign) : decimal_arithmetic(call, sign);
}

Typed bind_div(Call& call) {
  if (std::ranges::all_of(call.operands, &Typed::is_whole)) return whole_arithmetic(call, 'd');
  const bool is_unsigned = std::ranges::any_of(
      call.operands, [](const Typed& each) { return each.type == Type::unsigned_integer; });
  for (Typed& each : call.operands) each = as_decimal(each, call.scope);
  const Type type = is_unsigned ? Type::unsigned_integer : Type::integer;
  return call.strict(
      {type, {}, 0, 20}, [=, &dialect = call.scope.dialect](Operands values) -> Computed {
        if (decimal::is_zero(values[1].as_bytes())) return Value{};
        return whole_of(
            decimal::quotient(values[0].as_bytes(), values[1].as_bytes(), dialect.room_for()),
            type);
      });
}

Typed bind_bits(Call& call) {
  for (Typed& each : call.operands) {
    if (each.type == Type::decimal && each.digits > narrow_digits)
      refuse(each.offset, "the bits of so wide a number", "write CAST(... AS UNSIGNED)");
    if (!each.is_whole())
      each = cast_to(as_decimal(each, call.scope), Type::integer, 0, call.scope);
  }
  return call.strict({Type::unsigned_integer, {}, 0, 20},
                     [sign = call.name().front()](Operands values) -> Computed {
                       const std::uint64_t x = values[0].as_uint();
                       const std::uint64_t y = values[1].as_uint();
                       if ((sign == '<' || sign == '>') && y > UINT32_MAX) return std::nullopt;
                       if (sign == '<' || sign == '>')
                         return Value::of_uint(y >= 64 ? 0 : sign == '<' ? x << y : x >> y);
                       return Value::of_uint(sign == '&' ? x & y : sign == '|' ? x | y : x ^ y);
                     });
}

Typed type_like(const Typed& number) { return {number.type, {}, number.scale, number.digits}; }

// Both negation and ABS.
Typed bind_sign_change(Call& call) {
  const bool is_abs = call.name() == "abs";
  Typed& operand = call[0];
  const bool is_least_integer = operand.type == Type::unsigned_integer &&
                                call.expr.arguments[0].text == "9223372036854775808";
  if (!is_abs && operand.is_whole() && operand.is_constant && operand.value().as_int() < 0 &&
      !is_least_integer)
    operand = as_decimal(operand, call.scope);
  if (!operand.is_exact()) operand = as_real(operand);
  Typed result = type_like(operand);
  if (!is_abs && result.is_whole()) result.type = Type::integer;
  return call.strict(
      result, [=, from = operand.type, &dialect = call.scope.dialect](Operands values) {
        const Value& value = values[0];
        if (from == Type::real)
          return Value::of_double(is_abs ? std::abs(value.as_double()) : -value.as_double());
        if (from != Type::decimal) {
          const Wide number = widen(value, from);
          return narrow(is_abs && number > 0 ? number : -number, result.type);
        }
        const Bytes text = value.as_bytes();
        if (text.starts_with('-')) return Value::of_bytes(text.substr(1));
        return is_abs || decimal::is_zero(text) ? value : dialect.keep("-" + std::string{text});
      });
}

Typed bind_sign(Call& call) {
  call[0] = as_real(call[0]);
  return call.strict(whole_type(1), [](Operands values) {
    const double number = values[0].as_double();
    return Value::of_int(number < 0 ? -1 : number > 0 ? 1 : 0);
  });
}

double round_real(double number, Rounding rounding) {
  return rounding == Rounding::nearest ? std::rint(number)
         : rounding == Rounding::down  ? std::floor(number)
         : rounding == Rounding::up    ? std::ceil(number)
                                       : std::trunc(number);
}

Typed rounded_real(Call& call, int places, Rounding rounding) {
  call[0] = as_real(call[0]);
  // MariaDB goes on to show, and to compare, just so many digits.
  const unsigned scale = call.scope.is_mariadb() ? std::max(places, 0) : free_scale;
  const double factor = parse_number<double>("1e" + std::to_string(std::abs(places))).value();
  return call.strict({Type::real, {}, scale}, [=](Operands values) {
    const double number = values[0].as_double();
    if (places < 0) return finite(round_real(number / factor, rounding) * factor);
    return std::isfinite(number * factor) ? finite(round_real(number * factor, rounding) / factor)
                                          : values[0];
  });
}

Typed bind_round(Call& call) {
  constexpr int most_places = 30;
  const std::string& name = call.name();
  const Rounding rounding = name == "round"      ? Rounding::nearest
                            : name == "truncate" ? Rounding::toward_zero
                            : name == "floor"    ? Rounding::down
                                                 : Rounding::up;
  const std::int64_t asked = call.operands.size() == 2 ? call.number(1) : 0;
  if (asked < -most_places || asked > most_places)
    throw Misfit{call[1].offset, "these are too many places", Fix{"give -30 to 30"}};
  int places = static_cast<int>(asked);
  if (!call[0].is_exact()) return rounded_real(call, places, rounding);
  Typed result = type_like(call[0]);
  if (result.is_whole() && places >= 0)
    return call.strict(result, [](Operands values) { return values[0]; });
  // Newer versions of MySQL add no places.
  if (places > static_cast<int>(result.scale) && !call.scope.is_mariadb() &&
      call.scope.dialect.ask(name + "(0.5, 2)") == "0.5")
    places = static_cast<int>(result.scale);
  result.scale = std::max(places, 0);
  result.digits = bounded(result.digits + 1);
  if (result.is_whole() && result.digits > narrow_digits && rounding == Rounding::nearest &&
      call.scope.is_mariadb())
    result.type = Type::decimal;
  if (rounding >= Rounding::down && result.digits < narrow_digits) result.type = Type::integer;
  call[0] = as_decimal(call[0], call.scope);
  return call.strict(result, [=, &dialect = call.scope.dialect](Operands values) {
    const Bytes text = decimal::round(values[0].as_bytes(), places, rounding, dialect.room_for());
    return result.type == Type::decimal ? Value::of_bytes(text) : whole_of(text, result.type);
  });
}

}  // namespace

std::span<const Function> number_functions() {
  static constexpr Function all[] = {{"+,-,*,/,%", 2, 2, bind_arithmetic},
                                     {"div", 2, 2, bind_div},
                                     {"&,|,^,<<,>>", 2, 2, bind_bits},
                                     {"negate,abs", 1, 1, bind_sign_change},
                                     {"sign", 1, 1, bind_sign},
                                     {"round", 1, 2, bind_round},
                                     {"truncate", 2, 2, bind_round},
                                     {"floor,ceil,ceiling", 1, 1, bind_round}};
  return all;
}

}  // namespace tailrace::sql
