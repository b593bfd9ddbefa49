#include "connectors/mysql/client/table_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {

TableList::TableList(Connection& connection, const TableFilter& filter)
    : connection_{connection}, filter_{filter} {
  for (const auto& row : connection_.query("SHOW DATABASES")) {
    if (filter_.may_watch_in(row[0])) databases_.push_back(row[0]);
  }
}

// One database at a time: otherwise MariaDB opens every table that it has.
Rows TableList::select(std::string_view columns, std::string_view view,
                       std::string_view condition) const {
  Rows rows;
  for (const std::string& database : databases_) {
    std::ranges::move(connection_.query(fmt::format(
                          "SELECT TABLE_SCHEMA, TABLE_NAME{} FROM information_schema.{} WHERE "
                          "TABLE_SCHEMA = {} AND {}",
                          columns, view, quote_text(database), condition)),
                      std::back_inserter(rows));
  }
  return rows;
}

std::vector<TableName> TableList::watched(const Rows& rows) const {
  std::set<TableName> names;
  for (const auto& row : rows) {
    if (filter_.watches({row[0], row[1]})) names.insert({row[0], row[1]});
  }
  return {names.begin(), names.end()};
}

std::vector<ListedTable> TableList::tables() const {
  std::vector<ListedTable> tables;
  for (const auto& row : select(", ENGINE, TABLE_ROWS, TABLE_TYPE", "TABLES", "TRUE")) {
    if (!filter_.watches({row[0], row[1]})) continue;
    tables.push_back({.name = {row[0], row[1]},
                      .engine = row[2],
                      .estimated_rows = parse_number<std::uint64_t>(row[3]).value_or(0),
                      .is_view = row[4].ends_with("VIEW"),
                      .is_sequence = row[4] == "SEQUENCE"});
  }
  std::ranges::sort(tables, {}, &ListedTable::name);
  return tables;
}

std::vector<TableName> TableList::with_key() const {
  return watched(select("", "COLUMNS", "COLUMN_KEY = 'PRI'"));
}

std::vector<TableName> TableList::with_foreign_keys() const {
  return watched(select("", "KEY_COLUMN_USAGE", "REFERENCED_TABLE_NAME IS NOT NULL"));
}

std::vector<std::string> TableList::all_names() const {
  std::vector<std::string> names;
  for (const auto& row : select("", "TABLES", "TRUE")) names.push_back(row[0] + "." + row[1]);
  return names;
}

}  // namespace tailrace::mysql
