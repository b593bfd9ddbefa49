#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <unordered_map>

#include "base/text/text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "sql/expression/calendar.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

[[noreturn]] void refuse_use(const Typed& value, std::string_view use, std::string fix) {
  if (value.type == Type::json) fix = "take text out of it with ->> or JSON_VALUE";
  refuse(value.offset, fmt::format("{} that is used as {}", type_name(value), use), std::move(fix));
}

double leading_real(Bytes text) {
  text = decimal::leading_number(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const std::optional<double> number = parse_number<double>(text)) return *number;
  const bool is_tiny = text.empty() || lower_case(text).find("e-") != std::string::npos;
  return is_tiny ? 0 : text.starts_with('-') ? -DBL_MAX : DBL_MAX;
}

std::string text_of(const Typed& typed, const Value& value) {
  switch (typed.type) {
    case Type::integer: return std::to_string(value.as_int());
    case Type::unsigned_integer: return std::to_string(value.as_uint());
    case Type::date: return datetime_text(value.as_civil(), ' ', 0).substr(0, 10);
    case Type::datetime: return datetime_text(value.as_civil(), ' ', typed.scale);
    case Type::time: return time_text(value.as_int(), typed.scale);
    case Type::address: return address_text(typed.column->type, value.as_bytes());
    default: return std::string{value.as_bytes()};
  }
}

}  // namespace

Typed converted(const Typed& from, Typed to, std::function<Value(const Value&)> convert) {
  to.offset = from.offset;
  to.eval = [eval = from.eval, convert = std::move(convert)](const Frame& frame) {
    const Value value = eval(frame);
    return value.is_null() ? value : convert(value);
  };
  return from.is_constant ? constant(to, to.value()) : to;
}

Typed as_truth(const Typed& value, const Scope& scope) {
  if (value.is_whole() || value.type == Type::null) return value;
  if (!value.is_number()) refuse_use(value, "a condition", "compare it with something");
  if (value.type == Type::decimal) {
    return converted(value, whole_type(1), [](const Value& number) {
      return of_truth(!decimal::is_zero(number.as_bytes()));
    });
  }
  // MySQL compares it with zero.
  return converted(
      value, whole_type(1),
      [least = scope.is_mariadb() ? 0 : tolerance_at(value.scale)](const Value& number) {
        return of_truth(number.as_double() != 0 && std::abs(number.as_double()) >= least);
      });
}

Typed as_count(const Typed& value, const Scope& scope) {
  if (value.type == Type::integer || value.type == Type::null) return value;
  if (!value.is_whole() && (value.type != Type::decimal || value.scale != 0))
    refuse_use(value, "a whole number", "write CAST(... AS SIGNED)");
  return converted(as_shown(as_decimal(value, scope), scope), whole_type(value.digits),
                   [](const Value& number) {
                     const Bytes text = number.as_bytes();
                     return Value::of_int(parse_number<std::int64_t>(text).value_or(
                         text.starts_with('-') ? INT64_MIN : INT64_MAX));
                   });
}

Typed as_decimal(const Typed& value, const Scope& scope) {
  if (value.type == Type::decimal) return value;
  if (!value.is_whole() && value.type != Type::null)
    refuse_use(value, "an exact number", "write CAST(... AS DECIMAL(20, 6)), or AS SIGNED");
  return converted(value, {Type::decimal, {}, 0, value.digits},
                   [value, &dialect = scope.dialect](const Value& number) {
                     return dialect.keep(text_of(value, number));
                   });
}

Typed as_real(const Typed& value) {
  if (value.type == Type::real) return value;
  if (value.is_misread_as_number)
    refuse(value.offset, "an ENUM, a SET or this function's text as a number",
           "compare it with text in quotes");
  if (!value.is_number() && value.type != Type::text && value.type != Type::null)
    refuse_use(value, "a number",
               value.type == Type::binary
                   ? "write a number in decimal digits"
                   : "use DATEDIFF, TIMESTAMPDIFF or INTERVAL, or a text in quotes");
  return converted(
      value,
      {Type::real, {}, value.type == Type::text ? free_scale : std::min(value.scale, free_scale)},
      [type = value.type](const Value& number) {
        return Value::of_double(type == Type::integer ? static_cast<double>(number.as_int())
                                : type == Type::unsigned_integer
                                    ? static_cast<double>(number.as_uint())
                                    : leading_real(number.as_bytes()));
      });
}

Typed as_shown(const Typed& value, const Scope& scope) {
  if (value.when_shown) return {value.type, value.when_shown, value.scale, value.digits};
  const int scale = static_cast<int>(value.scale);
  if (value.type == Type::real && value.scale < free_scale) {
    return converted(value, value, [scale](const Value& number) {
      return Value::of_double(leading_real(fmt::format("{:.{}f}", number.as_double(), scale)));
    });
  }
  if (value.type == Type::datetime && value.column == nullptr && value.scale < max_second_digits) {
    const auto step =
        static_cast<unsigned>(std::lround(std::pow(10, max_second_digits - value.scale)));
    return converted(value, value, [step](const Value& each) {
      CivilTime time = each.as_civil();
      time.microsecond = time.microsecond / step * step;
      return Value::of_civil(time);
    });
  }
  if (value.type != Type::decimal || value.column != nullptr) return value;
  return converted(value, value, [scale, &dialect = scope.dialect](const Value& number) {
    return Value::of_bytes(
        decimal::round(number.as_bytes(), scale, decimal::Rounding::nearest, dialect.room_for()));
  });
}

Typed as_string(const Typed& value, const Scope& scope) {
  Typed text = value;
  text.type = Type::text;
  if (value.is_string()) return value;
  if (value.type == Type::json) return text;
  if (value.has_odd_text)
    refuse(value.offset, "this number as text", "CAST it AS DECIMAL(20, 2), or AS UNSIGNED");
  if (value.type == Type::real || value.type == Type::opaque)
    refuse_use(value, "text",
               value.type == Type::real ? "write CAST(... AS DECIMAL(20, 6))"
                                        : "select the column itself");
  text = ascii_type();
  text.coercion.level = Coercion::Level::number;
  return converted(as_shown(value, scope), text,
                   [value, &dialect = scope.dialect](const Value& each) {
                     return dialect.keep(text_of(value, each));
                   });
}

Typed as_binary(const Typed& value, const Scope& scope) {
  const Typed text = as_string(value, scope);
  const Charset& charset = text.coercion.charset;
  Typed bytes = text;
  bytes.type = Type::binary;
  if (text.type == Type::binary || charset.is_utf8()) return bytes;
  if (charset.max_bytes_per_character() > 1) {
    refuse(value.offset, fmt::format("the bytes of text in {}", charset.name()),
           "write CONVERT(... USING utf8mb4)");
  }
  std::unordered_map<std::uint32_t, char> byte_of;
  for (int code = 255; code >= 0; --code) {
    const char byte = static_cast<char>(code);
    const std::string utf8 = charset.to_utf8({&byte, 1});
    Bytes character = utf8;
    byte_of[take_code_point(character)] = byte;
  }
  return converted(text, bytes, [byte_of, &dialect = scope.dialect](const Value& each) {
    std::string stored;
    for (Bytes rest = each.as_bytes(); !rest.empty();) {
      const auto found = byte_of.find(take_code_point(rest));
      stored += found != byte_of.end() ? found->second : '?';
    }
    return dialect.keep(stored);
  });
}

Typed as_counted(const Typed& date) {
  Typed counted = date;
  if (date.when_counted) counted.eval = date.when_counted;
  return converted(counted, counted, [](const Value& value) {
    return value.as_civil().month == 0 || value.as_civil().day == 0 ? Value{} : value;
  });
}

Typed as_dated(const Typed& value, const Scope& scope) {
  if (value.has_date()) return value;
  if (value.type != Type::null && (value.type != Type::text || !value.is_constant)) {
    refuse_use(value, "a date",
               value.type == Type::text
                   ? "write CAST(... AS DATETIME)"
                   : "write a date in quotes, as in '2024-01-31', or use FROM_UNIXTIME");
  }
  const Typed dated = cast_to(value, Type::datetime, max_second_digits, scope);
  if (dated.value().is_null() && !value.value().is_null())
    throw Misfit{value.offset, "this is not a date", Fix{"write it as in '2024-01-31 12:00:00'"}};
  return constant(dated, dated.value());
}

}  // namespace tailrace::sql
