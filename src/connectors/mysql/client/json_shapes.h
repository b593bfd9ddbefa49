#pragma once

#include <map>
#include <string>

#include "change/table_filter.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/table_definition.h"

// To search a document for hidden types takes MySQL longer than to read its row. But the documents
// of a column often have one of a few shapes, and to look at known paths is quick.
namespace tailrace::mysql {

// The usual shapes in each of a table's JSON columns.
class JsonShapes {
 public:
  JsonShapes() = default;
  // The samples are the table's first rows.
  JsonShapes(Connection& connection, const TableDefinition& table, const TableFilter& filter);

  // As json_types_sql, for the column with that index.
  [[nodiscard]] std::string types_sql(std::size_t index, const std::string& column) const;

 private:
  std::map<std::size_t, std::string> cases_;  // Each column's WHEN clauses.
};

}  // namespace tailrace::mysql
