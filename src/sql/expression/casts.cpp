// CAST, CONVERT, COLLATE, and typed literals. Values that do not fit are left to the source.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"
#include "sql/expression/calendar.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

[[noreturn]] void refuse_cast(Call& call) {
  refuse(call[0].offset, fmt::format("a cast of {} to {}", type_name(call[0]), call.word(1)),
         call[0].type == Type::json ? "take text out of it with ->> or JSON_VALUE"
                                    : "CAST it AS CHAR first");
}

void require_number_or_text(Call& call) {
  const Typed& from = call[0];
  if (!from.is_number() && from.type != Type::text && from.type != Type::null) refuse_cast(call);
  std::ignore = as_real(from);
}

Typed cast_to_whole(Call& call, Type type) {
  if (call[0].type == Type::real && call.expr.arguments[0].is_call("cast") &&
      !call.scope.is_mariadb())
    refuse(call[0].offset, "a cast of a cast to DOUBLE", "leave the inner one out");
  if (call[0].when_shown && call[0].scale == 0 && call[0].digits > narrow_digits)
    refuse(call[0].offset, "a cast of a choice between such wide numbers", "CAST each of them");
  // MySQL gives whole seconds where it is asked for a signed integer.
  const auto rounding = type == Type::integer && call.expr.arguments[0].is_call("unix_timestamp") &&
                                !call.scope.is_mariadb()
                            ? decimal::Rounding::toward_zero
                            : decimal::Rounding::nearest;
  require_number_or_text(call);
  return call.strict(
      {type, {}, 0, 20},
      [type, rounding, from = call[0], &dialect = call.scope.dialect](Operands values) -> Computed {
        if (from.is_whole()) return values[0];
        std::optional<std::int64_t> number;
        if (from.type == Type::real) {
          constexpr double most_exact = 9e18;
          if (std::abs(values[0].as_double()) < most_exact)
            number = std::llrint(values[0].as_double());
        } else if (from.type == Type::decimal) {
          number = parse_number<std::int64_t>(
              decimal::round(values[0].as_bytes(), 0, rounding, dialect.room_for()));
        } else {
          Bytes text = decimal::leading_number(values[0].as_bytes());
          text = text.substr(0, text.find_first_of(".eE"));
          number = text.empty() ? 0 : parse_number<std::int64_t>(text);
        }
        if (!number || (*number < 0 && type != Type::integer && from.type != Type::text))
          return std::nullopt;
        return Value::of_int(*number);
      });
}

Typed cast_to_decimal(Call& call) {
  constexpr std::int64_t usual_precision = 10;
  const std::int64_t precision = call.operands.size() > 2 ? call.number(2) : usual_precision;
  const std::int64_t scale = call.operands.size() > 3 ? call.number(3) : 0;
  if (precision < 1 || precision > any_digits || scale > std::min<std::int64_t>(precision, 30))
    throw Misfit{call[1].offset, "no DECIMAL has these digits",
                 Fix{"give up to 65, with up to 30 of them after the point"}};
  require_number_or_text(call);
  if (call[0].is_whole()) call[0] = as_decimal(call[0], call.scope);
  const auto digits = static_cast<unsigned>(precision - scale);
  return call.strict(
      {Type::decimal, {}, static_cast<unsigned>(scale), digits},
      [=, from = call[0].type, &dialect = call.scope.dialect](Operands values) -> Computed {
        Arena& arena = dialect.room_for();
        const std::optional<Bytes> exact =
            from == Type::real   ? decimal::of_text(fmt::format("{}", values[0].as_double()), arena)
            : from == Type::text ? decimal::of_text(values[0].as_bytes(), arena)
                                 : values[0].as_bytes();
        if (!exact || decimal::whole_digits(*exact) > digits) return std::nullopt;
        const Bytes rounded =
            decimal::round(*exact, static_cast<int>(scale), decimal::Rounding::nearest, arena);
        return decimal::whole_digits(rounded) > digits ? std::nullopt
                                                       : Computed{Value::of_bytes(rounded)};
      });
}

// MySQL rounds digits that do not fit, and MariaDB cuts them off.
std::int64_t fit_seconds(std::int64_t microseconds, unsigned scale, bool rounds) {
  const auto step =
      static_cast<std::int64_t>(std::llround(std::pow(10, max_second_digits - scale)));
  const std::int64_t size = (std::abs(microseconds) + (rounds ? step / 2 : 0)) / step * step;
  return microseconds < 0 ? -size : size;
}

Typed cast_to_temporal(Call& call, Type type, unsigned scale) {
  const Type from = call[0].type;
  require_readable_date(call[0]);
  if (from != Type::text && from != Type::null && !call[0].has_date() && from != type)
    refuse_cast(call);
  Typed cast = call.strict(
      {type, {}, scale}, [=, rounds = !call.scope.is_mariadb()](Operands values) -> Computed {
        constexpr std::int64_t day = 86'400'000'000;
        if (type == Type::time && (from == Type::time || from == Type::text)) {
          const auto time =
              from == Type::time ? values[0].as_int() : parse_duration(values[0].as_bytes());
          if (!time || std::abs(*time) >= 34 * day) return std::nullopt;
          return Value::of_int(fit_seconds(*time, scale, rounds));
        }
        const auto parsed = from == Type::text ? parse_civil(values[0].as_bytes())
                                               : ParsedCivil{values[0].as_civil()};
        const std::optional<Moment> date = parsed ? moment_of(date_of(parsed->time)) : std::nullopt;
        if (!date) return std::nullopt;
        const std::int64_t time =
            type == Type::date ? 0 : fit_seconds(time_of_day(parsed->time), scale, rounds);
        if (type == Type::time) return time < day ? Computed{Value::of_int(time)} : std::nullopt;
        const std::optional<CivilTime> fitted = civil_of(*date + std::chrono::microseconds{time});
        return fitted ? Computed{Value::of_civil(*fitted)} : std::nullopt;
      });
  cast.has_doubtful_cast = call[0].has_doubtful_cast || call[0].when_compared;
  if (from != Type::text || !call.scope.is_mariadb()) return cast;
  cast.when_compared = [text = call[0].eval, date = cast.eval](const Frame& frame) {
    const Value value = date(frame);
    return value.is_null() && !text(frame).is_null() ? Value::of_uint(0) : value;
  };
  return cast;
}

// Also for CONVERT.
Typed cast_to_text(Call& call) {
  const std::int64_t most = call.operands.size() > 2 ? call.number(2) : INT64_MAX;
  call[0] = as_string(call[0], call.scope);
  const bool is_binary = call[0].type == Type::binary;
  return call.strict(
      {.type = Type::text,
       .coercion = {.level = Coercion::Level::column, .is_ascii = call[0].coercion.is_ascii},
       .is_misread_as_number = call.scope.is_mariadb()},
      [=](Operands values) -> Computed {
        const Bytes text = values[0].as_bytes();
        if (is_binary && !is_utf8(text)) return std::nullopt;
        if (static_cast<std::int64_t>(text.size()) <= most) return Value::of_bytes(text);
        Bytes rest = text;
        for (std::int64_t i = 0; i < most && !rest.empty(); ++i)
          std::ignore = take_code_point(rest);
        return Value::of_bytes(text.substr(0, text.size() - rest.size()));
      });
}

Typed cast_to_bytes(Call& call) {
  return {.type = Type::binary,
          .eval = as_binary(call[0], call.scope).eval,
          .coercion = {.level = Coercion::Level::column}};
}

Typed bind_cast(Call& call) {
  const std::string& type = call.word(1);
  const std::size_t sizes = call.operands.size() - 2;
  if ((type == "signed" || type == "unsigned") && sizes == 0)
    return cast_to_whole(call, type == "signed" ? Type::integer : Type::unsigned_integer);
  if (type == "decimal") return cast_to_decimal(call);
  if (type == "char" && sizes <= 1) return cast_to_text(call);
  if (type == "binary" && sizes == 0) return cast_to_bytes(call);
  if (type == "date" && sizes == 0) return cast_to_temporal(call, Type::date, 0);
  if (type == "double" && sizes == 0) return {Type::real, as_real(call[0]).eval, free_scale};
  const std::int64_t scale = sizes == 0 ? 0 : call.number(2);
  if ((type == "datetime" || type == "time") && sizes <= 1 && scale <= max_second_digits)
    return cast_to_temporal(call, type == "time" ? Type::time : Type::datetime,
                            static_cast<unsigned>(scale));
  throw Misfit{call[1].offset, "tailrace cannot cast to this type",
               Fix{"use SIGNED, UNSIGNED, DECIMAL(p, s), DOUBLE, CHAR(n), BINARY, DATE, "
                   "DATETIME(n) or TIME(n)"}};
}

Typed bind_convert(Call& call) {
  if (call.word(1) == "binary") return cast_to_bytes(call);
  if (call.word(1) != "utf8mb4")
    refuse(call[1].offset, "a conversion to this charset", "use utf8mb4");
  return cast_to_text(call);
}

Typed bind_collate(Call& call) {
  const std::string& name = call.word(1);
  Typed text = as_string(call[0], call.scope);
  const std::string_view charset = text.coercion.charset.name();
  // Every charset has its _bin, which log files can use without a server.
  const bool is_known =
      text.type == Type::text && (call[0].type == Type::text || call[0].type == Type::json) &&
      name.starts_with(fmt::format("{}_", charset)) &&
      (name.substr(charset.size()) == "_bin" ||
       !call.scope.dialect.ask(fmt::format("COLLATION({})", collated_sql("", name))).empty());
  if (!is_known)
    throw Misfit{call[1].offset, "this is not a collation of that value's charset",
                 Fix{"first write CONVERT(... USING utf8mb4)"}};
  text.coercion.collation = name;
  text.coercion.level = Coercion::Level::named;
  return text;
}

Typed bind_date_or_time(Call& call) {
  const bool is_date = call.name() == "date";
  if (!is_date && call[0].type == Type::text)
    refuse(call[0].offset, "the TIME of text", "write CAST(... AS TIME)");
  return cast_to(call[0], is_date ? Type::date : Type::time, is_date ? 0 : call[0].scale,
                 call.scope);
}

Typed bind_typed_literal(Call& call) {
  const Bytes text = call[0].value().as_bytes();
  const auto scale = static_cast<unsigned>(cut(text, '.').after.value_or("").size());
  if (call.name() == "time literal") {
    if (const auto time = parse_duration(text))
      return constant({Type::time, {}, scale}, Value::of_int(*time));
  } else if (const auto parsed = parse_civil(text);
             parsed && parsed->has_time == (call.name() != "date literal")) {
    return constant({parsed->has_time ? Type::datetime : Type::date, {}, scale},
                    Value::of_civil(parsed->time));
  }
  throw Misfit{call[0].offset, "this is not written as its type is",
               Fix{"write DATE '2024-01-31', TIME '12:00:00' or TIMESTAMP '2024-01-31 12:00:00'"}};
}

}  // namespace

void require_readable_date(const Typed& value) {
  if (value.is_misread_as_date)
    refuse(value.offset, "NULLIF that is used as a date", "write it with IF or CASE");
}

Typed cast_to(const Typed& value, Type type, unsigned scale, const Scope& scope) {
  const char* name = type == Type::integer ? "signed"
                     : type == Type::date  ? "date"
                     : type == Type::time  ? "time"
                                           : "datetime";
  Expr cast{Expr::Kind::call, "cast", {Expr{}, Expr{Expr::Kind::word, name}}};
  Call call{cast, scope, {value, constant(whole_type(1), Value::of_int(0))}};
  if (scale != 0) {
    cast.arguments.push_back({Expr::Kind::word, std::to_string(scale)});
    call.operands.push_back(constant(whole_type(1), Value::of_int(scale)));
  }
  Typed result = bind_cast(call);
  result.offset = value.offset;
  return result;
}

std::span<const Function> cast_functions() {
  static constexpr Function all[] = {
      {"cast", 2, 4, bind_cast},
      {"convert", 2, 2, bind_convert},
      {"collate", 2, 2, bind_collate},
      {"date,time", 1, 1, bind_date_or_time},
      {"date literal,time literal,timestamp literal", 1, 1, bind_typed_literal}};
  return all;
}

}  // namespace tailrace::sql
