#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "change/table_schema.h"

namespace tailrace {

// What a query or masks make of one table, for a sink that keeps tables. The names of the table's
// own columns are in lower case.
struct Derivation {
  SchemaPtr schema;
  // For each of its columns: the table's that it passes on as it is, or else nothing.
  std::vector<std::string> origins;
  std::set<std::string> inputs;  // Those that the other columns, or a WHERE, are computed from.
  std::set<std::string> masked;
  std::set<std::string> predicate_columns;  // Of the option `where`.
  bool is_query = false;
  bool has_where = false;
  bool takes_new_columns = false;
};

// Nothing for a table that has neither. Throws Error if they do not fit that schema.
using Derive = std::function<std::optional<Derivation>(const SchemaPtr&)>;

}  // namespace tailrace
