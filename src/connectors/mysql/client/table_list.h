#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "change/table_filter.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

struct ListedTable {
  TableName name;
  std::string engine;
  std::uint64_t estimated_rows = 0;
  bool is_view = false;
  bool is_sequence = false;
};

// What the catalog says of many tables at once, kept to those that a filter watches.
class TableList {
 public:
  // Both outlive this.
  TableList(Connection& connection, const TableFilter& filter);

  // Views too, in the order of their names.
  [[nodiscard]] std::vector<ListedTable> tables() const;
  [[nodiscard]] std::vector<TableName> with_key() const;
  [[nodiscard]] std::vector<TableName> with_foreign_keys() const;
  // Each row is a database, a table and a column.
  [[nodiscard]] Rows columns() const { return select(", COLUMN_NAME", "COLUMNS", "TRUE"); }
  // Of every table in the watched databases, for suggestions.
  [[nodiscard]] std::vector<std::string> all_names() const;

 private:
  [[nodiscard]] Rows select(std::string_view columns, std::string_view view,
                            std::string_view condition) const;
  [[nodiscard]] std::vector<TableName> watched(const Rows& rows) const;

  Connection& connection_;
  const TableFilter& filter_;
  std::vector<std::string> databases_;
};

}  // namespace tailrace::mysql
