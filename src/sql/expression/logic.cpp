// Conditions: AND and its kind, comparisons, IN, BETWEEN and LIKE.
#include <algorithm>

#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

Typed truth_by(Eval eval) { return {Type::integer, std::move(eval), 0, 1}; }

Typed bind_chain(Call& call) {
  std::vector<Eval> terms;
  for (const Typed& each : call.operands) terms.push_back(as_truth(each, call.scope).eval);
  return truth_by([terms, decides = call.name() == "or"](const Frame& frame) {
    Value result = of_truth(!decides);
    for (const Eval& term : terms) {
      const Value value = term(frame);
      if (value.is_null()) {
        result = value;
      } else if ((value.as_uint() != 0) == decides) {
        return of_truth(decides);
      }
    }
    return result;
  });
}

// NOT is an XOR with TRUE.
Typed bind_xor(Call& call) {
  std::vector<Eval> terms;
  for (const Typed& each : call.operands) terms.push_back(as_truth(each, call.scope).eval);
  return truth_by([terms](const Frame& frame) {
    bool is_odd = terms.size() == 1;
    for (const Eval& term : terms) {
      const Value value = term(frame);
      if (value.is_null()) return value;
      is_odd ^= value.as_uint() != 0;
    }
    return of_truth(is_odd);
  });
}

Typed bind_is_null(Call& call) {
  return truth_by(
      [eval = call[0].eval](const Frame& frame) { return of_truth(eval(frame).is_null()); });
}

Typed bind_is(Call& call) {
  return truth_by([eval = as_truth(call[0], call.scope).eval,
                   wanted = call.name() == "is true"](const Frame& frame) {
    const Value value = eval(frame);
    return of_truth(!value.is_null() && (value.as_uint() != 0) == wanted);
  });
}

Typed bind_comparison(Call& call) {
  const std::string& name = call.name();
  const bool is_safe = name == "<=>";
  const auto has = [&](char sign) { return name.find(sign) != std::string::npos; };
  const Order order = order_of_pair(
      call, is_safe || name == "=" || name == "<>" ? Comparing::equality : Comparing::order);
  return truth_by([order, is_safe, left = call[0].eval, right = call[1].eval,
                   if_less = !is_safe && has('<'), if_equal = has('='),
                   if_greater = !is_safe && has('>')](const Frame& frame) {
    const Value a = left(frame);
    if (a.is_null() && !is_safe) return a;
    const Value b = right(frame);
    if (a.is_null() || b.is_null()) return is_safe ? of_truth(a.is_null() == b.is_null()) : b;
    const int sign = order(a, b);
    return of_truth(sign < 0 ? if_less : sign == 0 ? if_equal : if_greater);
  });
}

// Constants are sorted, as there may be thousands.
Typed bind_in(Call& call) {
  // The servers' parsers make an equality of this.
  if (call.operands.size() == 2) {
    const Expr equality{Expr::Kind::call, "="};
    Call pair{equality, call.scope, call.operands};
    return bind_comparison(pair);
  }
  const Order order = make_comparable(call.operands, Comparing::list, call.scope);
  const auto is_less = [order](const Value& a, const Value& b) { return order(a, b) < 0; };
  std::vector<Value> sorted;
  std::vector<Eval> owners;
  std::vector<Eval> others;
  for (const Typed& each : std::span{call.operands}.subspan(1)) {
    const bool is_sorted =
        each.is_constant && !each.value().is_null() && call[0].type != Type::null;
    if (is_sorted) sorted.push_back(each.value());
    (is_sorted ? owners : others).push_back(each.eval);
  }
  std::stable_sort(sorted.begin(), sorted.end(), is_less);
  return truth_by([=, kept = std::move(owners), sought = call[0].eval](const Frame& frame) {
    const Value value = sought(frame);
    if (value.is_null()) return value;
    if (std::ranges::binary_search(sorted, value, std::cref(is_less))) return of_truth(true);
    Value result = of_truth(false);
    for (const Eval& each : others) {
      const Value other = each(frame);
      if (other.is_null()) result = other;
      if (!other.is_null() && order(value, other) == 0) return of_truth(true);
    }
    return result;
  });
}

Typed bind_between(Call& call) {
  const Order order = make_comparable(call.operands, Comparing::order, call.scope);
  return truth_by(
      [order, tested = call[0].eval, low = call[1].eval, high = call[2].eval](const Frame& frame) {
        const Value value = tested(frame);
        if (value.is_null()) return value;
        const Value least = low(frame);
        const Value most = high(frame);
        if ((!least.is_null() && order(value, least) < 0) ||
            (!most.is_null() && order(value, most) > 0))
          return of_truth(false);
        return least.is_null() || most.is_null() ? Value{} : of_truth(true);
      });
}

Typed bind_like(Call& call) {
  char escape = '\\';
  if (call.operands.size() == 3) {
    const Expr& given = call.expr.arguments[2];
    if (given.kind != Expr::Kind::string || given.text.size() != 1 || given.text == "%" ||
        given.text == "_")
      refuse(given.offset, "this ESCAPE", "give one ASCII character other than % and _");
    escape = given.text.front();
  }
  Collation& collation =
      collation_of(unify_strings(std::span{call.operands}.first(2), call.scope), call.scope);
  return call.strict(whole_type(1), [&collation, escape](Operands texts) {
    return of_truth(collation.like(texts[0].as_bytes(), texts[1].as_bytes(), escape));
  });
}

Typed bind_event_op(Call& /*call*/) {
  Typed operation = ascii_type();
  operation.coercion.collation = "utf8mb4_bin";
  operation.eval = [](const Frame& frame) { return Value::of_bytes(frame.operation); };
  return operation;
}

}  // namespace

std::span<const Function> logic_functions() {
  static constexpr Function all[] = {{"and,or", 2, many, bind_chain},
                                     {"xor,not", 1, many, bind_xor},
                                     {"is null,isnull", 1, 1, bind_is_null},
                                     {"is true,is false", 1, 1, bind_is},
                                     {"=,<=>,<>,<,<=,>,>=", 2, 2, bind_comparison},
                                     {"in", 2, many, bind_in},
                                     {"between", 3, 3, bind_between},
                                     {"like", 2, 3, bind_like},
                                     {"event_op", 0, 0, bind_event_op}};
  return all;
}

}  // namespace tailrace::sql
