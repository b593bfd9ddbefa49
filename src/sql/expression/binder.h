#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/error.h"
#include "change/table_description.h"
#include "sql/expression/dialect.h"
#include "sql/expression/syntax.h"
#include "sql/expression/typed.h"

namespace tailrace::sql {

// An expression does not fit its table, or we cannot give the source's result for it.
struct Misfit {
  std::size_t offset = 0;
  std::string cause;
  Fix fix;
};

// What an expression may name. `schema` and `dialect` must outlive what is bound.
struct Scope {
  const TableSchema& schema;
  Dialect& dialect;
  std::string hash_key;
  // The column that a name stands for, which may have been renamed.
  std::function<std::optional<std::size_t>(const std::string& name)> find;
  std::function<ColumnTraits(const std::string& name, const Column&)> traits;
  // May put another value in a column's place, or throw Misfit.
  std::function<Typed(std::size_t index, Typed)> screen;

  [[nodiscard]] bool is_mariadb() const { return schema.flavor == Flavor::mariadb; }
};

// All of these throw Misfit, and as `Dialect::ask` does.

[[nodiscard]] Typed bind(const Expr& expr, const Scope& scope);
// For a WHERE. The result is 1, 0 or NULL.
[[nodiscard]] Eval bind_condition(const Expr& expr, const Scope& scope);
// `expr` is a column, of the row or of `cdc_prev`.
[[nodiscard]] std::size_t find_column(const Expr& expr, const Scope& scope);
[[nodiscard]] Typed column_value(std::size_t index, bool is_previous, const ColumnTraits& traits,
                                 const Scope& scope);

// Pseudonyms. Values that are equal give the same text, whatever their columns' types.
[[nodiscard]] Typed keyed_hash(const Typed& value, const Scope& scope);
[[nodiscard]] Typed last_four(const Typed& value, const Scope& scope);

// A result as a SELECT shows it, and a nameless column that holds it.
struct Output {
  Column column;
  Eval eval;
};
[[nodiscard]] Output output_of(const Typed& value, const Scope& scope);

}  // namespace tailrace::sql
