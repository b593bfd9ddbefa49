#include "sql/expression/call.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "base/text/text.h"
#include "change/text/temporal_text.h"
#include "sql/expression/calendar.h"

namespace tailrace::sql {
namespace {

constexpr std::size_t most_strict_operands = 4;

// MySQL's functions refuse the 31st of February in a literal, though not in a column.
std::string date_sql(const Typed& typed, CivilTime time) {
  const std::string text = datetime_text(time, ' ', typed.scale);
  const bool is_date = typed.type == Type::date;
  const std::string sql =
      time.month != 0 && time.day != 0 && typed.column == nullptr
          ? fmt::format("CAST('{}' AS {})", text,
                        is_date ? "DATE" : fmt::format("DATETIME({})", typed.scale))
          : fmt::format("{}'{}'", is_date ? "DATE" : "TIMESTAMP",
                        text.substr(0, is_date ? 10 : text.size()));
  return typed.is_extreme ? fmt::format("LEAST({0}, {0})", sql) : sql;
}

std::string literal_sql(const Typed& typed, const Value& value) {
  const Coercion& coercion = typed.coercion;
  switch (typed.type) {
    case Type::integer: return std::to_string(value.as_int());
    case Type::unsigned_integer: return fmt::format("CAST({} AS UNSIGNED)", value.as_uint());
    case Type::decimal:  // Without a point it would be an integer.
      return fmt::format("{}{}", value.as_bytes(),
                         value.as_bytes().find('.') == Bytes::npos ? "." : "");
    case Type::real: return fmt::format("{:.17e}", value.as_double());
    case Type::date:
    case Type::datetime: return date_sql(typed, value.as_civil());
    case Type::time: return "TIME'" + time_text(value.as_int(), typed.scale) + "'";
    case Type::text:
    case Type::json:
      if (coercion.collation.empty() || coercion.collation == Coercion::unknown)
        return string_sql(value.as_bytes());
      return collated_sql(value.as_bytes(), coercion.collation);
    default: return "_binary X'" + to_hex(value.as_bytes()) + "'";
  }
}

Computed parse_answer(Type type, const std::string& text, Dialect& dialect) {
  const auto made = [](const auto& parsed, auto make) {
    return parsed ? Computed{make(*parsed)} : std::nullopt;
  };
  switch (type) {
    case Type::integer: return made(parse_number<std::int64_t>(text), Value::of_int);
    case Type::unsigned_integer: return made(parse_number<std::uint64_t>(text), Value::of_uint);
    case Type::real: return made(parse_number<double>(text), Value::of_double);
    case Type::date:
    case Type::datetime:
      return made(parse_civil(text),
                  [](const ParsedCivil& each) { return Value::of_civil(each.time); });
    case Type::time: return made(parse_duration(text), Value::of_int);
    case Type::decimal:
      if (!parse_number<double>(text, std::chars_format::fixed)) return std::nullopt;
      [[fallthrough]];
    default: return dialect.keep(text);
  }
}

// Has the source make the same call, on literals.
Value ask_source(Expr call, std::span<const Typed> operands, Operands values, Type type,
                 Dialect& dialect) {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Expr& argument = call.arguments[i];
    if (argument.kind == Expr::Kind::word) continue;
    argument = {Expr::Kind::word, literal_sql(operands[i], values[i])};
    // An odd date in a column is not read as one in a literal is.
    if (operands[i].column == nullptr || !operands[i].has_date()) continue;
    const std::string name = fmt::format("c{}", i);
    columns.push_back(std::exchange(argument.text, name) + " AS " + name);
  }
  const std::string sql = columns.empty() ? to_sql(call)
                                          : fmt::format("(SELECT {} FROM (SELECT {} LIMIT 1) AS t)",
                                                        to_sql(call), join(columns, ", "));
  const std::optional<std::string> answer = dialect.ask_value(sql, type == Type::binary);
  if (!answer) return {};
  if (const Computed value = parse_answer(type, *answer, dialect)) return *value;
  throw DecodeError{fmt::format("the source's result of {} has an unexpected form", call.text)};
}

}  // namespace

std::int64_t Call::number(std::size_t index) const {
  const Typed& operand = operands.at(index);
  if (operand.is_constant && operand.is_whole() && !operand.value().is_null())
    return as_count(operand, scope).value().as_int();
  throw Misfit{operand.offset, "this must be a whole number that is the same for every row",
               Fix{"write one here"}};
}

Typed Call::strict(Typed result, std::function<Computed(Operands)> compute) const {
  if (operands.size() > most_strict_operands) throw std::logic_error{"too many operands"};
  Expr shell{Expr::Kind::call, expr.text};
  for (const Expr& each : expr.arguments)
    shell.arguments.push_back(each.kind == Expr::Kind::word ? each : Expr{});
  result.eval = [shell, typed = operands, type = result.type, compute = std::move(compute),
                 &dialect = scope.dialect](const Frame& frame) {
    std::array<Value, most_strict_operands> room;
    for (std::size_t i = 0; i < typed.size(); ++i) {
      if ((room[i] = typed[i].eval(frame)).is_null()) return Value{};
    }
    const Operands values{room.data(), typed.size()};
    const Computed computed = compute(values);
    return computed ? *computed : ask_source(shell, typed, values, type, dialect);
  };
  return result;
}

void refuse(std::size_t offset, const std::string& what, std::string fix) {
  throw Misfit{offset, "tailrace cannot match the source's result for " + what,
               Fix{std::move(fix)}};
}

std::string_view type_name(const Typed& value) {
  constexpr std::string_view names[] = {"NULL",
                                        "an integer",
                                        "an integer",
                                        "a decimal",
                                        "a floating-point number",
                                        "text",
                                        "bytes",
                                        "JSON",
                                        "a date",
                                        "a datetime",
                                        "a time",
                                        "a UUID or an address",
                                        "geometry or a vector"};
  return names[static_cast<std::size_t>(value.type)];
}

Typed constant(Typed typed, Value value) {
  typed.is_constant = true;
  typed.eval = [value, bytes = std::string{value.has_bytes() ? value.as_bytes() : ""}](
                   const Frame&) { return value.has_bytes() ? Value::of_bytes(bytes) : value; };
  return typed;
}

}  // namespace tailrace::sql
