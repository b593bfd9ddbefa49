#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/expression/binder.h"

// What the files of functions share. Whatever binds may throw Misfit.
namespace tailrace::sql {

using Operands = std::span<const Value>;
// Nothing for operands so odd that only the source knows what it makes of them.
using Computed = std::optional<Value>;

// A function or an operator, with its operands bound. A word among them is a constant 0.
struct Call {
  const Expr& expr;
  const Scope& scope;
  std::vector<Typed> operands;

  Typed& operator[](std::size_t index) { return operands.at(index); }
  [[nodiscard]] const std::string& name() const { return expr.text; }
  [[nodiscard]] const std::string& word(std::size_t index) const {
    return expr.arguments.at(index).text;
  }
  // The operand must be a constant integer.
  [[nodiscard]] std::int64_t number(std::size_t index) const;

  // `result`, evaluated by `compute`; or NULL if any operand is.
  [[nodiscard]] Typed strict(Typed result, std::function<Computed(Operands)> compute) const;
};

struct Function {
  std::string_view names;  // With commas between them.
  std::size_t least_operands;
  std::size_t most_operands;
  Typed (*bind)(Call&);
};
inline constexpr std::size_t many = SIZE_MAX;

[[nodiscard]] std::span<const Function> logic_functions();
[[nodiscard]] std::span<const Function> choice_functions();
[[nodiscard]] std::span<const Function> number_functions();
[[nodiscard]] std::span<const Function> text_functions();
[[nodiscard]] std::span<const Function> hash_functions();
[[nodiscard]] std::span<const Function> date_functions();
[[nodiscard]] std::span<const Function> cast_functions();
[[nodiscard]] std::span<const Function> json_functions();

// `what` completes "tailrace cannot match the source's result for".
[[noreturn]] void refuse(std::size_t offset, const std::string& what, std::string fix);
[[nodiscard]] std::string_view type_name(const Typed& value);
[[nodiscard]] Typed constant(Typed typed, Value value);
[[nodiscard]] inline Typed whole_type(unsigned digits) {
  return {.type = Type::integer, .digits = digits};
}
[[nodiscard]] inline Typed ascii_type(unsigned length = 0) {
  return {.type = Type::text, .coercion = {.is_ascii = true}, .length = length};
}
[[nodiscard]] inline Value of_truth(bool holds) { return Value::of_int(holds ? 1 : 0); }

// Conversions, as the servers make them without being told to.

// `to`, evaluated by `convert` unless `from` is NULL.
[[nodiscard]] Typed converted(const Typed& from, Typed to,
                              std::function<Value(const Value&)> convert);
[[nodiscard]] Typed as_truth(const Typed& value, const Scope& scope);
// A signed integer. What does not fit becomes the nearest that does.
[[nodiscard]] Typed as_count(const Typed& value, const Scope& scope);
[[nodiscard]] Typed as_decimal(const Typed& value, const Scope& scope);
[[nodiscard]] Typed as_real(const Typed& value);
// Without the digits that its scale hides.
[[nodiscard]] Typed as_shown(const Typed& value, const Scope& scope);
// Text, unless it is binary.
[[nodiscard]] Typed as_string(const Typed& value, const Scope& scope);
// Text becomes its bytes in its own charset.
[[nodiscard]] Typed as_binary(const Typed& value, const Scope& scope);
// A date or a datetime, also from constant text.
[[nodiscard]] Typed as_dated(const Typed& value, const Scope& scope);
// For a function that counts days: a date with a zero in it becomes NULL.
[[nodiscard]] Typed as_counted(const Typed& date);
void require_readable_date(const Typed& value);
[[nodiscard]] Typed cast_to(const Typed& value, Type type, unsigned scale, const Scope& scope);

// Makes all `operands` text, or all binary, and gives the type of a result that is made of them.
[[nodiscard]] Typed unify_strings(std::span<Typed> operands, const Scope& scope);
[[nodiscard]] Collation& collation_of(const Typed& string, const Scope& scope);

using Order = std::function<int(const Value&, const Value&)>;
enum class Comparing { order, equality, list };

// Gives all `operands` the type in which the first is compared with the others.
[[nodiscard]] Order make_comparable(std::span<Typed> operands, Comparing how, const Scope& scope);
// The same for `=` and its kind, which have rules that lists and ranges lack.
[[nodiscard]] Order order_of_pair(Call& call, Comparing how);
// Two reals with at most this scale are equal if they differ by less.
[[nodiscard]] double tolerance_at(unsigned scale);

}  // namespace tailrace::sql
