#include "copy/table_state.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

struct CatalogColumn {
  std::string_view view;
  std::string_view database;
  std::string_view table;
  std::string_view value;
};

// Each table's values, joined. One query serves a whole database, as writes may be stopped.
std::vector<std::string> read_column(mysql::Connection& server, const CatalogColumn& column,
                                     const std::vector<TableName>& tables) {
  const bool ignores_case = server.value("SELECT @@lower_case_table_names") != "0";
  const auto key = [&](const std::string& database, const std::string& table) {
    return TableName{database, ignores_case ? fold_case(table) : table};
  };
  std::map<std::string, std::vector<std::string>> names;
  for (const TableName& table : tables)
    names[table.database].push_back(mysql::quote_text(table.table));
  std::map<TableName, std::string> found;
  for (const auto& [database, listed] : names) {
    for (const auto& row : server.query(fmt::format(
             "SELECT {0}, {1} FROM information_schema.{2} WHERE {3} = {4} AND {0} IN ({5}) ORDER "
             "BY 2",
             column.table, column.value, column.view, column.database, mysql::quote_text(database),
             join(listed, ", ")))) {
      found[key(database, row[0])] += row[1];
    }
  }
  std::vector<std::string> values;
  for (const TableName& table : tables) values.push_back(found[key(table.database, table.table)]);
  return values;
}

}  // namespace

std::uint64_t next_id(mysql::Connection& server, const TableName& table) {
  return mysql::show_table(server, table).value_or(mysql::ShownTable{}).next_id;
}

std::vector<std::string> definition_digests(mysql::Connection& server,
                                            const std::vector<TableName>& tables) {
  const std::vector<std::string> triggers = read_column(
      server, {"TRIGGERS", "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", "TRIGGER_NAME"}, tables);
  std::vector<std::string> digests(tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (const auto shown = mysql::show_table(server, tables[i]))
      digests[i] = sha256_hex(shown->text + triggers[i]);
  }
  return digests;
}

std::vector<std::string> update_times(mysql::Connection& server,
                                      const std::vector<TableName>& tables) {
  if (!server.is_mariadb()) server.execute("SET information_schema_stats_expiry = 0");
  return read_column(server, {"TABLES", "TABLE_SCHEMA", "TABLE_NAME", "UPDATE_TIME"}, tables);
}

}  // namespace tailrace::migrate
