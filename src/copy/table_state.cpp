#include "copy/table_state.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

struct Definition {
  std::string text;  // Without the counter.
  std::uint64_t next_id = 0;
};

// The catalog's counter is cached, and SHOW CREATE TABLE's is not.
Definition show_definition(mysql::Connection& server, const TableName& table) {
  constexpr std::string_view option = " AUTO_INCREMENT=";
  std::string sql = server.query("SHOW CREATE TABLE " + mysql::quote_name(table)).at(0).at(1);
  const std::size_t options = sql.rfind("\n) ENGINE=");
  const std::size_t at = sql.find(option, options);
  if (at == std::string::npos || at > sql.find('\'', options)) return {std::move(sql)};
  const std::size_t digits = at + option.size();
  const std::size_t end = std::min(sql.find(' ', digits), sql.size());
  const auto next = parse_number<std::uint64_t>(sql.substr(digits, end - digits));
  return {sql.erase(at, end - at), next.value_or(0)};
}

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
  return show_definition(server, table).next_id;
}

std::vector<std::string> definition_digests(mysql::Connection& server,
                                            const std::vector<TableName>& tables) {
  const std::vector<std::string> triggers = read_column(
      server, {"TRIGGERS", "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", "TRIGGER_NAME"}, tables);
  std::vector<std::string> digests(tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    try {
      digests[i] = sha256_hex(show_definition(server, tables[i]).text + triggers[i]);
    } catch (const mysql::SqlError& error) {
      if (!error.is({mysql::Refusal::no_such_database, mysql::Refusal::no_such_table})) throw;
    }
  }
  return digests;
}

std::vector<std::string> update_times(mysql::Connection& server,
                                      const std::vector<TableName>& tables) {
  if (!server.is_mariadb()) server.execute("SET information_schema_stats_expiry = 0");
  return read_column(server, {"TABLES", "TABLE_SCHEMA", "TABLE_NAME", "UPDATE_TIME"}, tables);
}

}  // namespace tailrace::migrate
