// Functions that give one of their operands: CASE, IF, COALESCE, GREATEST and their kind.
#include <fmt/core.h>

#include <algorithm>

#include "sql/expression/calendar.h"
#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

Typed merge_numbers(std::span<Typed> choices, Typed result, const Scope& scope) {
  const auto all = [&](auto test) {
    return std::ranges::all_of(
        choices, [&](const Typed& each) { return each.type == Type::null || test(each); });
  };
  if (all([](const Typed& each) { return each.type == Type::unsigned_integer; })) {
    result.type = Type::unsigned_integer;
  } else if (all([](const Typed& each) { return each.type == Type::integer; }) ||
             all([&](const Typed& each) {
               return each.is_whole() && (result.digits <= narrow_digits ||
                                          (!scope.is_mariadb() && (each.type == Type::integer ||
                                                                   each.digits <= narrow_digits)));
             })) {
    result.type = Type::integer;
  } else {
    const bool is_exact = all([](const Typed& each) { return each.is_exact(); });
    result.type = is_exact ? Type::decimal : Type::real;
    if (!is_exact) result.scale = std::min(result.scale, free_scale);
    for (Typed& each : choices) each = is_exact ? as_decimal(each, scope) : as_real(each);
  }
  return result;
}

// Gives all `choices` one type, and returns it.
Typed merge_types(std::span<Typed> choices, const Scope& scope) {
  Typed result{.digits = 0, .is_timestamp = true};
  const Typed* first = nullptr;
  const Typed* odd_one = nullptr;
  bool has_string = false;
  for (Typed& each : choices) {
    if (each.type == Type::null) continue;
    result.is_misread_as_date |= each.is_misread_as_date;
    result.is_misread_as_number |= each.is_misread_as_number;
    // MySQL's NULLIF gives a date as text.
    if (each.is_misread_as_date && each.has_date()) each = as_string(each, scope);
    if (each.type >= Type::address || each.is_from(ColumnType::bit) ||
        each.is_from(ColumnType::year)) {
      refuse(each.offset, "a choice of this column's type", "CAST it AS CHAR, or AS UNSIGNED");
    }
    if (first == nullptr) first = &each;
    const bool is_alike = each.type == first->type || (each.is_number() && first->is_number()) ||
                          (each.has_date() && first->has_date());
    if (!is_alike) odd_one = &each;
    has_string |= each.is_string();
    result.type = std::max(result.type, each.type);
    result.scale = std::max(result.scale, each.scale);
    result.digits = std::max(result.digits, each.digits);
    result.is_timestamp &= each.is_timestamp;
    result.has_odd_text |= each.has_odd_text;
    result.has_doubtful_cast |= each.has_doubtful_cast || each.when_compared;
  }
  if (first == nullptr) return {};
  const bool has_json = std::ranges::count(choices, Type::json, &Typed::type) != 0;
  if (odd_one != nullptr && (!has_string || has_json)) {
    refuse(odd_one->offset,
           fmt::format("a choice between {} and {}", type_name(*first), type_name(*odd_one)),
           has_json ? "take text out of JSON with ->> or JSON_VALUE" : "CAST them to one type");
  }
  if (has_string) {
    Typed string = unify_strings(choices, scope);
    string.is_misread_as_date = result.is_misread_as_date;
    string.is_misread_as_number = result.is_misread_as_number;
    return string;
  }
  if (has_json) result.coercion = unify_strings(choices, scope).coercion;
  return first->is_number() ? merge_numbers(choices, result, scope) : result;
}

// `choose` makes the result's Eval from those of the choices.
Typed choice_among(std::vector<Typed> choices, const Scope& scope,
                   const std::function<Eval(const std::vector<Eval>&)>& choose) {
  Typed result = merge_types(choices, scope);
  std::vector<Eval> evals;
  std::vector<Eval> counted;
  for (const Typed& each : choices) {
    evals.push_back(each.eval);
    if (result.has_date()) counted.push_back(as_counted(each).eval);
  }
  result.eval = choose(evals);
  if (result.has_date()) result.when_counted = choose(counted);
  return result;
}

Typed bind_coalesce(Call& call) {
  return choice_among(call.operands, call.scope, [](const std::vector<Eval>& choices) -> Eval {
    return [choices](const Frame& frame) {
      for (const Eval& each : choices) {
        if (const Value value = each(frame); !value.is_null()) return value;
      }
      return Value{};
    };
  });
}

// The operands are the value if there is one, each WHEN and THEN, and the ELSE.
Typed bind_case(Call& call) {
  const bool has_value = call.name() == "case value";
  std::vector<Typed> tests;
  std::vector<Typed> choices;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const bool is_choice =
        i + 1 == call.operands.size() || (i != 0 && i % 2 == (has_value ? 0U : 1U));
    (is_choice ? choices : tests)
        .push_back(is_choice || has_value ? call[i] : as_truth(call[i], call.scope));
  }
  const Order order = has_value ? make_comparable(tests, Comparing::list, call.scope) : nullptr;
  const auto choose = [&](const std::vector<Eval>& evals) -> Eval {
    return [=](const Frame& frame) {
      const Value value = has_value ? tests.front().eval(frame) : of_truth(true);
      for (std::size_t i = 0; i + 1 < evals.size() && !value.is_null(); ++i) {
        const Value test = tests[i + (has_value ? 1 : 0)].eval(frame);
        if (!test.is_null() && (has_value ? order(value, test) == 0 : test.as_uint() != 0))
          return evals[i](frame);
      }
      return evals.back()(frame);
    };
  };
  Typed result = choice_among(choices, call.scope, choose);
  if (call.scope.is_mariadb() || result.type != Type::decimal) return result;
  std::vector<Eval> shown;
  for (const Typed& each : choices)
    shown.push_back(as_shown(as_decimal(each, call.scope), call.scope).eval);
  result.when_shown = choose(shown);
  return result;
}

Typed bind_nullif(Call& call) {
  if (call[0].type == Type::time && !call.scope.is_mariadb())
    refuse(call[0].offset, "NULLIF of a time", "write it with IF or CASE");
  Typed chosen = call[0];
  Typed result = merge_types({&chosen, 1}, call.scope);
  // The operand is evaluated once, or nested calls would double the work at each level.
  const auto held = std::make_shared<Value>();
  if (chosen.when_compared) call[0].has_doubtful_cast = true;
  if (!chosen.is_constant) call[0].eval = [held](const Frame&) { return *held; };
  const Order order = order_of_pair(call, Comparing::equality);
  result.is_misread_as_date = !call.scope.is_mariadb();
  result.eval = [=, compared = call[0].eval, other = call[1].eval](const Frame& frame) {
    const Value value = *held = chosen.eval(frame);
    const Value second = value.is_null() ? value : other(frame);
    return !second.is_null() && order(compared(frame), second) == 0 ? Value{} : value;
  };
  return result;
}

// Whether the servers give such a day or NULL depends on all that stands around the call.
Value require_possible_day(const Value& date) {
  CivilTime time = date.as_civil();
  time.year = time.year % 400 + 2000;
  if (time.month == 0 || time.day == 0 || moment_of(time)) return date;
  throw DecodeError{"GREATEST or LEAST has chosen a day that its month does not have"};
}

Typed bind_extreme(Call& call) {
  const bool is_of_wholes = std::ranges::all_of(call.operands, &Typed::is_whole);
  const bool has_mixed_signs =
      is_of_wholes &&
      std::ranges::count(call.operands, call[0].type, &Typed::type) != std::ssize(call.operands);
  Typed result = merge_types(call.operands, call.scope);
  if (is_of_wholes && !result.is_whole())
    refuse(call.expr.offset, call.name() + " of signed and unsigned BIGINTs",
           "CAST them AS DECIMAL(20)");
  // Among texts that compare as equal, each server has its own favourite.
  if (result.is_string() || result.type == Type::json)
    refuse(call.expr.offset, call.name() + " of text",
           "use CASE, or CAST the operands to a number or a date");
  for (Typed& each : call.operands) {
    if (each.type == Type::time) each.when_compared = {};
  }
  const Order order = make_comparable(call.operands, Comparing::order, call.scope);
  result.is_extreme = true;
  // Of equal decimals, which may differ in their digits, MySQL's GREATEST takes the last.
  const int limit = call.name() == "greatest" && !call.scope.is_mariadb() ? 1 : 0;
  result.eval = [order, limit, choices = call.operands,
                 wants_least = call.name() == "least"](const Frame& frame) {
    Value best;
    for (const Typed& each : choices) {
      const Value value = each.eval(frame);
      if (value.is_null()) return value;
      if (best.is_null() || (wants_least ? order(value, best) : order(best, value)) < limit)
        best = value;
    }
    return best;
  };
  if (result.has_date()) return converted(result, result, require_possible_day);
  return has_mixed_signs && call.scope.is_mariadb() ? as_decimal(result, call.scope) : result;
}

}  // namespace

std::span<const Function> choice_functions() {
  static constexpr Function all[] = {
      {"coalesce", 1, many, bind_coalesce},    {"ifnull", 2, 2, bind_coalesce},
      {"case,case value", 3, many, bind_case}, {"if", 3, 3, bind_case},
      {"nullif", 2, 2, bind_nullif},           {"greatest,least", 2, many, bind_extreme}};
  return all;
}

}  // namespace tailrace::sql
