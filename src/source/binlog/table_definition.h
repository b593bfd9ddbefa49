#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "change/coordinate.h"
#include "change/table_schema.h"
#include "source/binlog/table_map.h"

namespace tailrace::binlog {

struct ColumnDefinition {
  Column column;
  FieldType logged_as{};
  // Indexes of labels that the catalog may have garbled: MySQL's shows 4-byte characters as `?`.
  std::set<std::size_t> doubtful_labels;
};

// A table as the server's catalog describes it.
struct TableDefinition {
  TableName name;
  Flavor flavor = Flavor::mysql;
  std::vector<ColumnDefinition> columns;
  std::vector<std::size_t> key;
  // MariaDB's system versioning: the column that ends a row's life; `row_end`, and not among
  // `columns`, unless the table declares its own. Empty for other tables.
  std::string row_end;
  unsigned hash_keys = 0;  // MariaDB's long unique keys each log a hidden column.
};

// Supplies what a table map leaves out. Calls may throw TransientError.
class Definitions {
 public:
  virtual ~Definitions() = default;

  // The latest definition known, which may be newer than the rows at hand; null if the table is
  // gone or hidden from us. Valid until the next call.
  [[nodiscard]] virtual const TableDefinition* latest(const TableName& table) = 0;

  // The definition in force at `place`. Throws DecodeError if that cannot be established.
  [[nodiscard]] virtual const TableDefinition& at(const TableName& table,
                                                  const FileOffset& place) = 0;

  // The server has loaded the table anew before `place`, as it does after DDL that it was told not
  // to log. Returns a number that changes whenever `at` would answer differently.
  [[nodiscard]] virtual std::uint64_t confirm(const TableName& table, const FileOffset& place) = 0;

  // Tries to settle the doubtful labels in `value`, an ENUM's or SET's. True if it did.
  virtual bool learn_labels(const TableName& table, const std::string& column,
                            std::uint64_t value) = 0;

  // The stream has passed DDL on this table, or with an empty `table.table` on its database.
  virtual void forget(const TableName& table) = 0;
};

// Whether `name` is `scope`, or lies in it where `scope` is a whole database.
[[nodiscard]] inline bool within(const TableName& name, const TableName& scope) {
  return name.database == scope.database && (scope.table.empty() || name.table == scope.table);
}

}  // namespace tailrace::binlog
