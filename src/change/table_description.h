#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "change/table_schema.h"

namespace tailrace {

// What only a catalog knows of how expressions read a column.
struct ColumnTraits {
  std::string collation;                // Empty if it has none, or that is unknown.
  std::optional<unsigned> fixed_scale;  // Of FLOAT(M,D) and DOUBLE(M,D).
  bool is_zerofill = false;

  friend bool operator==(const ColumnTraits&, const ColumnTraits&) = default;
};
using TableTraits = std::map<std::string, ColumnTraits>;  // By names in lower case.

// What it takes to make a table anew on another server, and to tell whether one there will do.
struct TableDescription {
  struct ColumnFacts {
    std::string data_type;  // The catalog's bare word.
    std::string collation;
    unsigned scale = 0;  // Digits after the point, of a number or of seconds.
    bool is_nullable = false;
    bool is_generated = false;
    bool has_doubtful_labels = false;
    std::string generated_as;  // With its columns in backticks.
  };

  TableSchema schema;
  std::vector<ColumnFacts> facts;  // Of each column.
  Flavor flavor = Flavor::mysql;
  std::string server;  // Equal for two tables exactly when one server has both.
  std::string create_table;
  std::string database_collation;
  std::string engine;
  bool is_versioned = false;
  bool has_unlogged_cascades = false;
  bool has_django_uuids = false;  // It has a UUID column, and its database is Django's.
};

}  // namespace tailrace
