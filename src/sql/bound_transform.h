#pragma once

#include <cstddef>
#include <vector>

#include "sql/expression/binder.h"
#include "sql/transform.h"

namespace tailrace {

// A Transform, bound to one schema of a table.
struct BoundTransform {
  struct Source {
    std::size_t column = 0;  // Of the table, if there is no `eval`.
    sql::Eval eval;
  };

  SchemaPtr from;
  SchemaPtr schema;
  std::vector<Source> sources;  // Of each of its columns.
  std::vector<sql::Eval> conditions;
  bool is_of_events = false;
  sql::Dialect* dialect = nullptr;
};

// `scope` is that of `schema`. An excluded column can only be judged by; a masked one is selected
// as its mask. Throws Error, which points into the query or the predicate, and as `Dialect::ask`
// and `kept_columns` do.
[[nodiscard]] BoundTransform bind_transform(SchemaPtr schema, const TableFilter& filter,
                                            const Transform& transform, const sql::Scope& scope);

}  // namespace tailrace
