#include "sql/expression/binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/call.h"
#include "sql/expression/decimal.h"

namespace tailrace::sql {
namespace {

constexpr std::size_t most_constant_bytes = 4 << 20;
constexpr unsigned change_time_scale = 10;
constexpr unsigned most_literal_scale = 30;

const std::map<std::string, Function, std::less<>>& all_functions() {
  static const auto all = [] {
    std::map<std::string, Function, std::less<>> by_name;
    for (const auto table : {logic_functions, choice_functions, number_functions, text_functions,
                             hash_functions, date_functions, cast_functions, json_functions}) {
      for (const Function& function : table()) {
        for (const std::string_view name : split(function.names, ','))
          by_name.emplace(name, function);
      }
    }
    return by_name;
  }();
  return all;
}

[[noreturn]] void throw_unknown_function(const Expr& call) {
  const auto is_any = [&](std::string_view names) {
    return std::ranges::count(split(names, ' '), call.text) != 0;
  };
  if (is_any("now sysdate curdate curtime current_timestamp utc_timestamp rand random uuid")) {
    throw Misfit{
        call.offset, "this function would give another result each time that a row is sent",
        Fix{fmt::format("write a constant; {} is the time of the change", change_time_column)}};
  }
  if (is_any("event_schema_timestamp changefeed_creation_timestamp")) {
    throw Misfit{
        call.offset, "tailrace lacks this function of CockroachDB's",
        Fix{fmt::format("write a constant; {} is the time of the change", change_time_column)}};
  }
  if (is_any("count sum avg min max group_concat")) {
    throw Misfit{call.offset, "a changefeed's query looks at one row at a time",
                 Fix{"leave out aggregates"}};
  }
  std::vector<std::string> names;
  for (const auto& [name, function] : all_functions()) names.push_back(name);
  const std::optional<std::string> meant = nearest(call.text, names);
  throw Misfit{
      call.offset, "tailrace has no function " + call.text,
      Fix{(meant && meant->size() + 1 >= call.text.size() ? "did you mean " + *meant + "? " : "") +
          "docs/queries.md lists those that it has; a generated column can use any"}};
}

Typed number_literal(const Expr& literal, const Scope& scope) {
  const std::string& text = literal.text;
  const auto [whole, fraction] = cut(text, '.');
  const auto digits = static_cast<unsigned>(whole.size());
  const auto scale = static_cast<unsigned>(fraction.value_or("").size());
  if (const auto number = parse_number<std::uint64_t>(text)) {
    return constant({*number > INT64_MAX ? Type::unsigned_integer : Type::integer, {}, 0, digits},
                    Value::of_uint(*number));
  }
  if (text.find('e') != std::string::npos) {
    if (const auto real = parse_number<double>(text))
      return constant({Type::real, {}, free_scale}, Value::of_double(*real));
  } else if (digits + scale <= any_digits && scale <= most_literal_scale) {
    return constant({Type::decimal, {}, scale, digits},
                    Value::of_bytes(decimal::of_text(text, scope.dialect.room_for()).value()));
  }
  throw Misfit{literal.offset, "this number is out of range", Fix{"write one with fewer digits"}};
}

class Binder {
 public:
  explicit Binder(const Scope& scope) : scope_{scope} {}

  Typed bind(const Expr& expr) {
    Typed bound = bind_here(expr);
    bound.offset = expr.offset;
    return bound;
  }

  // In a WHERE, the servers take a zero date in a NOT NULL column for NULL. They agree on that only
  // for the WHERE's own terms, so that is where we do.
  Typed bind_term(const Expr& expr) {
    is_in_where_ = true;
    if (expr.is_call("and") || expr.is_call("or")) return call(expr, &Binder::bind_term);
    const bool is_negated = expr.is_call("not");
    const Expr& test = is_negated ? expr.arguments.at(0) : expr;
    if (!tests_zero_date(test)) return bind(expr);
    if (is_negated) return constant(whole_type(1), of_truth(true));
    return converted(bind(test.arguments[0]), whole_type(1),
                     [](const Value& date) { return of_truth(date.as_uint() == 0); });
  }

 private:
  [[nodiscard]] bool tests_zero_date(const Expr& test) const {
    if (!is_in_where_ || !test.is_call("is null") || test.arguments[0].kind != Expr::Kind::column)
      return false;
    const std::optional<std::size_t> index = scope_.find(test.arguments[0].text);
    const Column* column = index ? &scope_.schema.columns[*index] : nullptr;
    return column != nullptr && !column->declared.is_nullable &&
           (column->type == ColumnType::date || column->type == ColumnType::datetime);
  }

  Typed bind_here(const Expr& expr) {
    switch (expr.kind) {
      case Expr::Kind::null: return constant({}, {});
      case Expr::Kind::word: return constant(whole_type(1), Value::of_int(0));
      case Expr::Kind::number: return number_literal(expr, scope_);
      case Expr::Kind::string: return string_literal(expr);
      case Expr::Kind::bytes: return constant({Type::binary}, Value::of_bytes(expr.text));
      case Expr::Kind::column:
      case Expr::Kind::previous: return column(expr);
      case Expr::Kind::call: break;
    }
    if (tests_zero_date(expr)) {
      refuse(expr.offset, "IS NULL on a date that is NOT NULL, inside another expression",
             "compare it with '0000-00-00'");
    }
    if (expr.is_call("is null") && expr.arguments[0].kind == Expr::Kind::previous &&
        expr.arguments[0].text.empty()) {
      return {Type::integer, [](const Frame& frame) { return of_truth(frame.previous.empty()); }};
    }
    return call(expr, &Binder::bind);
  }

  [[nodiscard]] Typed string_literal(const Expr& literal) const {
    if (literal.is_double_quoted && scope_.find(literal.text)) {
      throw Misfit{literal.offset, "in double quotes, this is text in MySQL and a column elsewhere",
                   Fix{"put a column in backticks, and text in single quotes"}};
    }
    const bool is_ascii =
        std::ranges::all_of(literal.text, [](unsigned char c) { return c < 0x80; });
    return constant({.type = Type::text, .coercion = {.is_ascii = is_ascii}},
                    Value::of_bytes(literal.text));
  }

  [[nodiscard]] Typed column(const Expr& expr) const {
    if (expr.text.empty()) {
      throw Misfit{expr.offset, "cdc_prev is a whole row",
                   Fix{"name one of its columns, as in (cdc_prev).price"}};
    }
    if (expr.kind == Expr::Kind::column && equal_ignoring_case(expr.text, change_time_column)) {
      return {Type::decimal,
              [&dialect = scope_.dialect](const Frame& frame) {
                return dialect.keep(frame.time.text());
              },
              change_time_scale, narrow_digits + 1};
    }
    const std::size_t index = find_column(expr, scope_);
    Typed value = column_value(index, expr.kind == Expr::Kind::previous,
                               scope_.traits(expr.text, scope_.schema.columns[index]), scope_);
    value.offset = expr.offset;
    return scope_.screen ? scope_.screen(index, std::move(value)) : value;
  }

  Typed call(const Expr& expr, Typed (Binder::*bind_operand)(const Expr&)) {
    const auto known = all_functions().find(expr.text);
    if (known == all_functions().end()) throw_unknown_function(expr);
    const auto& [names, least, most, bind_call] = known->second;
    if (expr.arguments.size() < least || expr.arguments.size() > most) {
      throw Misfit{expr.offset,
                   fmt::format("{} cannot take {} arguments", expr.text, expr.arguments.size()),
                   Fix{least == most  ? fmt::format("give it {}", least)
                       : most == many ? fmt::format("give it at least {}", least)
                                      : fmt::format("give it {} to {}", least, most)}};
    }
    Call made{expr, scope_, {}};
    for (const Expr& each : expr.arguments) made.operands.push_back((this->*bind_operand)(each));
    const bool is_constant = least != 0 && std::ranges::all_of(made.operands, &Typed::is_constant);
    try {
      Typed result = bind_call(made);
      result.column = nullptr;
      return is_constant ? folded(std::move(result)) : result;
    } catch (const DecodeError& error) {
      throw Misfit{expr.offset, error.what(), Fix{"change the constants here"}};
    }
  }

  Typed folded(Typed typed) {
    scope_.dialect.next_row();
    const Value value = typed.value();
    if (value.has_bytes() && (constant_bytes_ += value.as_bytes().size()) > most_constant_bytes)
      throw DecodeError{fmt::format("constants may take up {} MiB", most_constant_bytes >> 20)};
    return constant(std::move(typed), value);
  }

  const Scope& scope_;
  std::size_t constant_bytes_ = 0;
  bool is_in_where_ = false;
};

}  // namespace

Typed bind(const Expr& expr, const Scope& scope) { return Binder{scope}.bind(expr); }

Eval bind_condition(const Expr& expr, const Scope& scope) {
  return as_truth(Binder{scope}.bind_term(expr), scope).eval;
}

std::size_t find_column(const Expr& expr, const Scope& scope) {
  if (const std::optional<std::size_t> index = scope.find(expr.text)) return *index;
  std::vector<std::string> names;
  for (const Column& column : scope.schema.columns) names.push_back(lower_case(column.name));
  const std::optional<std::string> meant = nearest(lower_case(expr.text), names);
  throw Misfit{expr.offset, fmt::format("{} has no column {}", scope.schema.name.text(), expr.text),
               Fix{meant ? "did you mean " + *meant + "?" : "name a column that it has"}};
}

}  // namespace tailrace::sql
