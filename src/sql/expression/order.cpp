// In which type the servers compare values of different types.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/calendar.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

using Compared = std::span<Typed>;

template <typename Number>
int order_as(const Value& a, const Value& b) {
  const auto x = std::bit_cast<Number>(a.as_uint());
  const auto y = std::bit_cast<Number>(b.as_uint());
  return x < y ? -1 : x > y ? 1 : 0;
}

// NULL goes with any type.
bool all_are(Compared operands, auto test) {
  return std::ranges::all_of(operands, [&](const Typed& each) {
    return each.type == Type::null || std::invoke(test, each);
  });
}

bool has_type(Compared operands, Type type) {
  return std::ranges::count(operands, type, &Typed::type) != 0;
}
bool is_text(const Typed& value) { return value.type == Type::text; }
bool is_constant_text(const Typed& value) { return is_text(value) && value.is_constant; }

[[noreturn]] void refuse_types(Compared operands) {
  const Typed& first = operands.front();
  const auto other = std::ranges::find_if(operands, [&](const Typed& each) {
    return each.type != Type::null && type_name(each) != type_name(first);
  });
  refuse(first.offset,
         fmt::format("a comparison of {} with {}", type_name(first),
                     type_name(other != operands.end() ? *other : first)),
         has_type(operands, Type::json) ? "take text out of JSON with ->> or JSON_VALUE"
                                        : "CAST all of them to one type");
}

Order order_exactly(Compared operands, Comparing how, const Scope& scope) {
  const auto is_signed = [](const Typed& each) {
    return each.type == Type::integer || (each.is_whole() && each.digits <= narrow_digits);
  };
  const auto is_unsigned = [](const Typed& each) {
    return each.type == Type::unsigned_integer ||
           (each.is_whole() && each.is_constant && each.value().as_int() >= 0);
  };
  if (all_are(operands, is_signed)) return order_as<std::int64_t>;
  if (all_are(operands, is_unsigned)) return order_as<std::uint64_t>;
  const auto has_whole_unless = [&](auto test) {
    return std::ranges::any_of(operands,
                               [&](const Typed& each) { return each.is_whole() && !test(each); });
  };
  if (how == Comparing::list && has_whole_unless(is_signed) && has_whole_unless(is_unsigned))
    refuse(operands.front().offset, "a list of signed and unsigned integers",
           "CAST them AS DECIMAL(20)");
  for (Typed& each : operands) each = as_decimal(each, scope);
  return
      [](const Value& a, const Value& b) { return decimal::compare(a.as_bytes(), b.as_bytes()); };
}

// Beside a column of numbers, a number in quotes is not made a double, which would lose digits.
void read_quoted_numbers(Compared operands, const Scope& scope) {
  const auto keeps_digits = [&](const Typed& each) {
    return each.is_exact() && (each.column != nullptr || scope.is_mariadb());
  };
  if (std::ranges::none_of(operands, keeps_digits)) return;
  for (Typed& each : operands) {
    if (!is_constant_text(each) || each.value().is_null() || each.is_misread_as_number) continue;
    const Bytes text = each.value().as_bytes();
    if (text.empty() || text != decimal::leading_number(text) ||
        text.find_first_of("eE") != Bytes::npos)
      continue;
    if (const auto number = parse_number<std::int64_t>(text)) {
      each = constant({.type = Type::integer, .offset = each.offset}, Value::of_int(*number));
    } else if (const std::optional<Bytes> exact =
                   decimal::of_text(text, scope.dialect.room_for())) {
      const auto scale = static_cast<unsigned>(cut(*exact, '.').after.value_or("").size());
      each = constant({.type = Type::decimal, .scale = scale, .offset = each.offset},
                      Value::of_bytes(*exact));
    }
  }
}

// The servers read a number below 100 beside a YEAR as a year of our time.
void require_whole_years(Compared operands) {
  const auto is_year = [](const Typed& each) { return each.is_from(ColumnType::year); };
  if (std::ranges::none_of(operands, is_year) || all_are(operands, [&](const Typed& each) {
        return is_year(each) ||
               (each.is_whole() && each.is_constant && each.value().as_int() >= 100);
      })) {
    return;
  }
  refuse(operands.front().offset, "this comparison with a YEAR",
         "write the year in four digits, or the column as ... + 0");
}

Order order_numbers(Compared operands, Comparing how, const Scope& scope) {
  read_quoted_numbers(operands, scope);
  require_whole_years(operands);
  if (all_are(operands, &Typed::is_exact)) return order_exactly(operands, how, scope);
  const Column* column = is_text(operands.front()) ? operands.front().column : nullptr;
  if (column != nullptr && operands.back().is_constant &&
      log::is_first_time("text as a number: " + column->name))
    log::warn(
        "the text in {} is compared as a number, so that '7up' equals 7; put the number in quotes",
        column->name);
  // A list is compared pair by pair, and each pair must then be one of doubles.
  const Typed& first = operands.front();
  const auto makes_doubles = [&](const Typed& each) {
    return first.type == Type::real || each.type == Type::real || is_text(first) != is_text(each);
  };
  if (!all_are(operands.subspan(1), makes_doubles)) refuse_types(operands);
  // MariaDB compares text as a decimal with an integer, and constant text with any exact number.
  const bool has_only_constant_text = all_are(
      operands, [](const Typed& each) { return each.is_exact() || is_constant_text(each); });
  if (scope.is_mariadb() && has_type(operands, Type::text) &&
      (has_only_constant_text || std::ranges::any_of(operands, &Typed::is_whole))) {
    if (!has_only_constant_text &&
        !all_are(operands, [](const Typed& each) { return each.is_whole() || is_text(each); }))
      refuse_types(operands);
    for (Typed& each : operands) {
      if (!is_text(each)) continue;
      std::ignore = as_real(each);
      each = converted(
          each, {Type::decimal, {}, any_digits}, [&dialect = scope.dialect](const Value& text) {
            return Value::of_bytes(decimal::comparable(text.as_bytes(), dialect.room_for()));
          });
    }
    return order_exactly(operands, how, scope);
  }
  for (Typed& each : operands) each = as_real(each);
  return order_as<double>;
}

Order order_times(Compared operands, Comparing how, const Scope& scope) {
  if (!scope.is_mariadb() && how == Comparing::list)
    refuse(operands.front().offset, "a list of times", "write = for each");
  // MySQL reads text as a time only beside a column, and then rounds it to that column's digits.
  const auto column = std::ranges::find_if(
      operands, [](const Typed& each) { return each.is_from(ColumnType::time); });
  const auto fits_column = [&](const Typed& each) {
    if (each.type == Type::time && each.is_constant && column != operands.end())
      return each.scale <= column->scale;
    return !is_constant_text(each) || each.value().is_null() ||
           (column != operands.end() &&
            cut(each.value().as_bytes(), '.').after.value_or("").size() <= column->scale);
  };
  if (!scope.is_mariadb() && !all_are(operands, fits_column))
    refuse(operands.front().offset, "this comparison of times",
           "write TIME '12:00:00', with no more digits than the column has");
  if (!all_are(operands,
               [](const Typed& each) { return each.type == Type::time || is_constant_text(each); }))
    refuse_types(operands);
  for (Typed& each : operands) {
    if (!is_text(each)) continue;
    each = converted(each, {Type::time}, [offset = each.offset](const Value& text) {
      if (const auto time = parse_duration(text.as_bytes())) return Value::of_int(*time);
      throw Misfit{offset, "this is not a time", Fix{"write it as in '23:59:00'"}};
    });
  }
  return order_as<std::int64_t>;
}

// Equal addresses have equal text, once the source has respelled a constant.
Order order_addresses(Compared operands, const Scope& scope) {
  const Column& column = *std::ranges::find(operands, Type::address, &Typed::type)->column;
  if (!all_are(operands, [&](const Typed& each) {
        return each.is_from(column.type) || is_constant_text(each);
      }))
    refuse_types(operands);
  const char* type = column.type == ColumnType::uuid    ? "UUID"
                     : column.type == ColumnType::inet4 ? "INET4"
                                                        : "INET6";
  for (Typed& each : operands) {
    if (!is_text(each)) {
      each = as_string(each, scope);
      continue;
    }
    each = converted(each, ascii_type(), [&](const Value& text) {
      if (const auto spelled = scope.dialect.ask_value(
              fmt::format("CAST({} AS {})", string_sql(text.as_bytes()), type)))
        return scope.dialect.keep(*spelled);
      throw Misfit{each.offset, fmt::format("this is no {}", type),
                   Fix{"write it as the source shows one"}};
    });
  }
  return [](const Value& a, const Value& b) { return a.as_bytes().compare(b.as_bytes()); };
}

}  // namespace

Order make_comparable(Compared operands, Comparing how, const Scope& scope) {
  if (operands.front().type == Type::null) return order_as<std::int64_t>;
  if (all_are(operands, &Typed::is_string)) {
    return [&collation = collation_of(unify_strings(operands, scope), scope)](const Value& a,
                                                                              const Value& b) {
      return collation.compare(a.as_bytes(), b.as_bytes());
    };
  }
  if (all_are(operands, [](const Typed& each) { return each.is_number() || is_text(each); }))
    return order_numbers(operands, how, scope);
  for (Typed& each : operands) {
    if (each.has_doubtful_cast)
      refuse(each.offset, "a comparison of what is made of text that may be no date",
             "compare the CAST itself");
    if (each.when_compared) each.eval = std::exchange(each.when_compared, {});
  }
  if (has_type(operands, Type::time)) return order_times(operands, how, scope);
  if (has_type(operands, Type::address) && how != Comparing::order)
    return order_addresses(operands, scope);
  // Two texts in a list would be compared as texts.
  if (!all_are(operands, [](const Typed& each) { return each.has_date() || is_text(each); }) ||
      (is_text(operands.front()) && has_type(operands.subspan(1), Type::text))) {
    refuse_types(operands);
  }
  for (Typed& each : operands) {
    if (each.has_date()) require_readable_date(each);
    each = as_dated(each, scope);
  }
  return order_as<std::uint64_t>;  // CivilTime has its fields in that order.
}

double tolerance_at(unsigned scale) {
  return scale < free_scale ? 5 / std::pow(10.0, scale + 1) : 0;
}

Order order_of_pair(Call& call, Comparing how) {
  Order order = make_comparable(call.operands, how, call.scope);
  const unsigned scale = std::max(call[0].scale, call[1].scale);
  if (call[0].type == Type::real && scale < free_scale) {
    return [order, tolerance = tolerance_at(scale)](const Value& a, const Value& b) {
      return std::abs(a.as_double() - b.as_double()) < tolerance ? 0 : order(a, b);
    };
  }
  if (call[0].type == Type::decimal && call.scope.is_mariadb()) {
    for (Typed& each : call.operands) {
      if (each.scale < any_digits) each = as_shown(each, call.scope);
    }
  }
  return order;
}

}  // namespace tailrace::sql
