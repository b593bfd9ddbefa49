// The functions of dates and times, in UTC. Days that no calendar has are left to the source.
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/calendar.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t microseconds_in_second = 1'000'000;
// Past this, it depends on the version whether the servers give NULL.
constexpr std::int64_t last_unix_second = INT32_MAX;

struct Unit {
  std::string_view name;
  std::int64_t microseconds = 0;
  std::int64_t months = 0;
};

const Unit& unit_named(std::string_view name) {
  static constexpr Unit all[] = {
      {"microsecond", 1},      {"second", 1'000'000},   {"minute", 60'000'000},
      {"hour", 3'600'000'000}, {"day", 86'400'000'000}, {"week", 604'800'000'000},
      {"month", 0, 1},         {"quarter", 0, 3},       {"year", 0, 12}};
  return *std::ranges::find(all, name, &Unit::name);
}

Computed of_moment(Moment moment) {
  const std::optional<CivilTime> time = civil_of(moment);
  return time ? Computed{Value::of_civil(*time)} : std::nullopt;
}

Typed date_operand(const Typed& operand, const Scope& scope) {
  require_readable_date(operand);
  return as_dated(operand, scope);
}

chrono::sys_days day_of(Moment moment) { return chrono::floor<chrono::days>(moment); }

using Part = std::int64_t (*)(CivilTime, chrono::sys_days);

Part part_named(std::string_view name) {
  using Day = chrono::sys_days;
  using Number = std::int64_t;
  static constexpr std::pair<std::string_view, Part> parts[] = {
      {"year", [](CivilTime time, Day) -> Number { return time.year; }},
      {"quarter", [](CivilTime time, Day) -> Number { return (time.month + 2) / 3; }},
      {"month", [](CivilTime time, Day) -> Number { return time.month; }},
      {"day", [](CivilTime time, Day) -> Number { return time.day; }},
      {"dayofmonth", [](CivilTime time, Day) -> Number { return time.day; }},
      {"hour", [](CivilTime time, Day) -> Number { return time.hour; }},
      {"minute", [](CivilTime time, Day) -> Number { return time.minute; }},
      {"second", [](CivilTime time, Day) -> Number { return time.second; }},
      {"microsecond", [](CivilTime time, Day) -> Number { return time.microsecond; }},
      {"dayofweek",
       [](CivilTime, Day day) -> Number { return chrono::weekday{day}.c_encoding() + 1; }},
      {"weekday",
       [](CivilTime, Day day) -> Number { return chrono::weekday{day}.iso_encoding() - 1; }},
      {"dayofyear", [](CivilTime time, Day day) -> Number {
         return (day - Day{chrono::year(time.year) / 1 / 1}).count() + 1;
       }}};
  const auto* found = std::ranges::find(parts, name, &std::pair<std::string_view, Part>::first);
  return found != std::end(parts) ? found->second : nullptr;
}

Typed bind_part(Call& call) {
  const bool is_extract = call.name() == "extract";
  const std::string& name = is_extract ? call.word(0) : call.name();
  const Part part = part_named(name);
  if (part == nullptr)
    refuse(call.expr.offset, "weeks, which each session may count in its own way",
           "use DAYOFYEAR or WEEKDAY");
  Typed& operand = call.operands.back();
  if (operand.type == Type::time && !is_extract &&
      (name == "hour" || name == "minute" || name.ends_with("second"))) {
    const std::int64_t size = unit_named(name).microseconds;
    const std::int64_t limit = name == "hour" ? INT64_MAX : size == 1 ? microseconds_in_second : 60;
    return call.strict(whole_type(6), [=](Operands values) {
      return Value::of_int(std::abs(values[0].as_int()) / size % limit);
    });
  }
  operand = date_operand(operand, call.scope);
  if (name == "dayofweek" || name == "weekday" || name == "dayofyear")
    operand = as_counted(operand);
  return call.strict(whole_type(6), [part](Operands values) -> Computed {
    const std::optional<Moment> moment = moment_of(values.back().as_civil());
    if (!moment) return std::nullopt;
    return Value::of_int(part(values.back().as_civil(), day_of(*moment)));
  });
}

// A day that the new month lacks becomes its last.
Computed add_months(CivilTime time, std::int64_t months) {
  const std::int64_t total = time.year * std::int64_t{12} + time.month - 1 + months;
  if (total < 0 || total / 12 > 9999) return std::nullopt;
  time.year = total / 12;
  time.month = total % 12 + 1;
  const chrono::day last =
      (chrono::year(time.year) / chrono::month(time.month) / chrono::last).day();
  time.day = std::min<unsigned>(time.day, static_cast<unsigned>(last));
  return moment_of(time) ? Computed{Value::of_civil(time)} : std::nullopt;
}

Typed bind_shift(Call& call) {
  if (!call[0].has_date()) {
    refuse(call[0].offset, fmt::format("an INTERVAL after {}", type_name(call[0])),
           "write DATE '2024-01-31', TIMESTAMP '2024-01-31 12:00:00' or CAST(... AS DATETIME)");
  }
  if (call[1].type == Type::decimal && call[1].digits > narrow_digits)
    refuse(call[1].offset, "so wide a number as an INTERVAL", "write CAST(... AS SIGNED)");
  if (!call[1].is_whole()) call[1] = as_count(call[1], call.scope);
  if (call.scope.is_mariadb()) call[0].when_counted = {};
  call[0] = as_counted(date_operand(call[0], call.scope));
  const Unit& unit = unit_named(call.word(2));
  const bool keeps_date = unit.months != 0 || unit.microseconds >= unit_named("day").microseconds;
  return call.strict(
      {keeps_date ? call[0].type : Type::datetime,
       {},
       unit.microseconds == 1 ? max_second_digits : call[0].scale},
      [&unit, is_unsigned = call[1].type == Type::unsigned_integer,
       sign = call.name() == "date_add" ? 1 : -1](Operands values) -> Computed {
        const std::optional<Moment> moment = moment_of(values[0].as_civil());
        const std::int64_t count = values[1].as_int();
        const std::int64_t most =
            std::min<std::int64_t>(INT32_MAX, INT64_MAX / 2 / (unit.microseconds + 1));
        if (!moment || count < (is_unsigned ? 0 : -most) || count > most) return std::nullopt;
        if (unit.months != 0) return add_months(values[0].as_civil(), sign * count * unit.months);
        return of_moment(*moment + chrono::microseconds{sign * count * unit.microseconds});
      });
}

std::int64_t whole_months(CivilTime from, CivilTime to) {
  const std::int64_t months = (to.year - from.year) * std::int64_t{12} + to.month - from.month;
  return months - (std::pair<int, std::int64_t>{+to.day, time_of_day(to)} <
                           std::pair<int, std::int64_t>{+from.day, time_of_day(from)}
                       ? 1
                       : 0);
}

Typed bind_difference(Call& call) {
  const Unit* unit = call.name() == "timestampdiff" ? &unit_named(call.word(0)) : nullptr;
  for (Typed& each : std::span{call.operands}.last(2))
    each = as_counted(date_operand(each, call.scope));
  return call.strict(whole_type(narrow_digits), [unit](Operands values) -> Computed {
    const CivilTime a = values[values.size() - 2].as_civil();
    const CivilTime b = values.back().as_civil();
    const std::optional<Moment> first = moment_of(a);
    const std::optional<Moment> second = moment_of(b);
    if (!first || !second) return std::nullopt;
    if (unit == nullptr) return Value::of_int((day_of(*first) - day_of(*second)).count());
    if (unit->months == 0) return Value::of_int((*second - *first).count() / unit->microseconds);
    return Value::of_int((*first <= *second ? whole_months(a, b) : -whole_months(b, a)) /
                         unit->months);
  });
}

Typed bind_last_day(Call& call) {
  call[0] = date_operand(call[0], call.scope);
  return call.strict({Type::date}, [](Operands values) -> Computed {
    CivilTime date = date_of(values[0].as_civil());
    if (!moment_of(date)) return std::nullopt;
    date.day = 31;
    return add_months(date, 0);
  });
}

Typed bind_unix_timestamp(Call& call) {
  unsigned scale = call[0].scale;
  if (call[0].type == Type::text && call[0].is_constant && !call[0].value().is_null()) {
    const std::optional<ParsedCivil> parsed = parse_civil(call[0].value().as_bytes());
    if (!parsed)
      refuse(call[0].offset, "a date in this spelling", "write it as in '2024-01-31 12:00:00'");
    scale = parsed->scale;
  }
  call[0] = date_operand(call[0], call.scope);
  if (call.scope.is_mariadb()) call[0] = as_counted(call[0]);
  call[0].scale = scale;
  Typed result = call.strict(
      {scale == 0 ? Type::integer : Type::decimal, {}, scale, 12},
      [scale, &dialect = call.scope.dialect](Operands values) -> Computed {
        const std::int64_t count =
            moment_of(values[0].as_civil()).value_or(Moment{}).time_since_epoch().count();
        const std::int64_t seconds = count / microseconds_in_second;
        if (seconds < 1 || seconds > last_unix_second) return std::nullopt;
        if (scale == 0) return Value::of_int(seconds);
        return dialect.keep(fmt::format("{}.{:06}", seconds, count % microseconds_in_second));
      });
  if (scale == 0) return result;
  // The digits that it has bear on those of a quotient.
  return converted(result, result, [](const Value& number) {
    const auto [whole, fraction] = cut(number.as_bytes(), '.');
    return decimal::is_zero(fraction.value_or("")) ? Value::of_bytes(whole) : number;
  });
}

// fmt's field for each of the servers' specifiers; `-` drops leading zeros.
constexpr std::pair<char, std::string_view> specifiers[] = {
    {'Y', "%Y"}, {'y', "%y"}, {'m', "%m"},  {'c', "-%m"}, {'d', "%d"}, {'e', "-%d"},
    {'j', "%j"}, {'H', "%H"}, {'k', "-%H"}, {'h', "%I"},  {'I', "%I"}, {'l', "-%I"},
    {'i', "%M"}, {'s', "%S"}, {'S', "%S"},  {'p', "%p"},  {'T', "%T"}, {'r', "%I:%M:%S %p"},
    {'w', "%w"}, {'v', "%V"}, {'x', "%G"},  {'M', "%B"},  {'b', "%b"}, {'W', "%A"},
    {'a', "%a"}, {'%', "%%"}, {'f', ""}};

std::optional<std::string> format_date(Bytes format, Moment moment, unsigned microseconds) {
  const std::tm time =
      fmt::gmtime(chrono::floor<chrono::seconds>(moment).time_since_epoch().count());
  std::string text;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || i + 1 == format.size()) {
      text += format[i];
      continue;
    }
    const auto* found =
        std::ranges::find(specifiers, format[++i], &std::pair<char, std::string_view>::first);
    if (found == std::end(specifiers)) return std::nullopt;
    const bool drops_zero = found->second.starts_with('-');
    const std::string field =
        found->second.empty()
            ? fmt::format("{:06}", microseconds)
            : fmt::format(
                  fmt::runtime(fmt::format("{{:{}}}", found->second.substr(drops_zero ? 1 : 0))),
                  time);
    text += field.substr(drops_zero && field.starts_with('0') ? 1 : 0);
  }
  return text;
}

Typed bind_date_format(Call& call) {
  call[0] = date_operand(call[0], call.scope);
  const Typed& format = call[1];
  if (format.type != Type::text || !format.is_constant || format.value().is_null() ||
      format.value().as_bytes().empty() || format.coercion.level != Coercion::Level::literal ||
      !format_date(format.value().as_bytes(), {}, 0)) {
    refuse(format.offset, "this format", "write it as a string, without %D, %U, %u, %V and %X");
  }
  if (call.scope.dialect.ask("@@lc_time_names") != "en_US")
    refuse(format.offset, "dates in the language of its lc_time_names",
           "use YEAR, MONTH and the like");
  return call.strict(
      {.type = Type::text,
       .coercion = {.is_ascii = format.coercion.is_ascii},
       .is_misread_as_number = call.scope.is_mariadb()},
      [&dialect = call.scope.dialect](Operands values) -> Computed {
        const CivilTime time = values[0].as_civil();
        const std::optional<Moment> moment = moment_of(time);
        if (!moment) return std::nullopt;
        return dialect.keep(format_date(values[1].as_bytes(), *moment, time.microsecond).value());
      });
}

Typed bind_from_unixtime(Call& call) {
  const Expr alone{Expr::Kind::call, call.name(), {Expr{}}};
  const Call conversion{alone, call.scope, {as_decimal(call[0], call.scope)}};
  const unsigned scale = std::min(conversion.operands[0].scale, max_second_digits);
  Typed time = conversion.strict({Type::datetime, {}, scale}, [scale](Operands values) -> Computed {
    const auto [whole, fraction] = cut(values[0].as_bytes(), '.');
    if (whole.starts_with('-') && decimal::is_zero(values[0].as_bytes())) return Value{};
    std::string digits{fraction.value_or("")};
    const auto seconds = parse_number<std::uint32_t>(whole);
    if (!seconds || *seconds >= last_unix_second ||
        digits.find_first_not_of('0', scale) != std::string::npos)
      return std::nullopt;
    digits.resize(max_second_digits, '0');
    return of_moment(Moment{chrono::seconds{*seconds} +
                            chrono::microseconds{parse_number<int>(digits).value()}});
  });
  if (call.operands.size() == 1) return time;
  const Expr formatting{Expr::Kind::call, "date_format", {Expr{}, Expr{}}};
  Call formatted{formatting, call.scope, {time, call[1]}};
  return bind_date_format(formatted);
}

}  // namespace

std::span<const Function> date_functions() {
  static constexpr Function all[] = {{"year,quarter,month,day,dayofmonth,hour,minute,second,"
                                      "microsecond,dayofweek,weekday,dayofyear",
                                      1, 1, bind_part},
                                     {"extract", 2, 2, bind_part},
                                     {"date_add,date_sub", 3, 3, bind_shift},
                                     {"datediff", 2, 2, bind_difference},
                                     {"timestampdiff", 3, 3, bind_difference},
                                     {"last_day", 1, 1, bind_last_day},
                                     {"unix_timestamp", 1, 1, bind_unix_timestamp},
                                     {"from_unixtime", 1, 2, bind_from_unixtime},
                                     {"date_format", 2, 2, bind_date_format}};
  return all;
}

}  // namespace tailrace::sql
