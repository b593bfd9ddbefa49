#include "connectors/mysql/source/server_catalog.h"

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_batch.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/table_list.h"

namespace tailrace::mysql {
namespace {

constexpr const char* select_charsets =
    "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA";

std::string charset_named(const std::string& name, Flavor flavor) {
  const std::optional<Charset> charset = Charset::named(name, flavor);
  return std::string{charset ? charset->name() : ""};
}

std::optional<TableDefinition> read_step_by_step(Connection& connection, const TableName& table) {
  const ReadTransaction transaction{connection};
  if (open_table(connection, table) != Access::granted) return std::nullopt;
  TableDefinition definition = read_table(connection, table).definition;
  try {
    declare_table(definition,
                  connection.query("SHOW CREATE TABLE " + quote_name(table)).at(0).at(1));
  } catch (const SqlError& error) {
    // Grants on all of its columns are not enough for that.
    if (!error.is({Refusal::table_denied})) throw;
  }
  return definition;
}

}  // namespace

LiveCatalog::Contents ServerCatalog::list(const TableFilter& filter) {
  const ServerLink::Visit visit{link_};
  Connection& connection = link_.control();
  Contents contents;
  for (const ListedTable& table : TableList{connection, filter}.tables()) {
    if (!table.is_view) contents.tables.insert(table.name);
  }
  for (const auto& row : connection.query(select_charsets)) {
    if (filter.may_watch_in(row[0]))
      contents.charsets[row[0]] = charset_named(row[1], connection.flavor());
  }
  return contents;
}

std::string ServerCatalog::database_charset(const std::string& database) {
  const ServerLink::Visit visit{link_};
  Connection& connection = link_.control();
  const Rows rows =
      connection.query(select_charsets + (" WHERE SCHEMA_NAME = " + quote_text(database)));
  return rows.empty() ? "" : charset_named(rows[0][1], connection.flavor());
}

std::optional<TableDefinition> ServerCatalog::read(const TableName& table) {
  return std::move(read(std::vector{table}).at(table));
}

std::map<TableName, std::optional<TableDefinition>> ServerCatalog::read(
    const std::vector<TableName>& tables) {
  const ServerLink::Visit visit{link_};
  Connection& connection = link_.control();
  const Flavor flavor = connection.flavor();
  std::map<TableName, std::optional<TableDefinition>> definitions;
  ask_of_tables(
      connection, tables,
      [&](const TableName& table) { return definition_questions(table, flavor); },
      [&](const TableName& table, const TableAnswers* answers) {
        auto whole = answers != nullptr ? answered_table(table, flavor, *answers) : std::nullopt;
        if (whole) declare_table(whole->definition, answers->create_table);
        definitions[table] =
            whole ? std::move(whole->definition) : read_step_by_step(connection, table);
      });
  return definitions;
}

bool ServerCatalog::learn_labels(const TableName& table, ColumnDefinition& column,
                                 std::uint64_t value) {
  const ServerLink::Visit visit{link_};
  return mysql::learn_labels(link_.control(), table, column, value);
}

std::optional<LiveCatalog::Keys> ServerCatalog::foreign_keys(const TableName& table) {
  const ServerLink::Visit visit{link_};
  return read_cascading_keys(link_.control(), std::span{&table, 1}).at(table);
}

std::map<TableName, std::optional<LiveCatalog::Keys>> ServerCatalog::foreign_keys(
    const TableFilter& filter) {
  const ServerLink::Visit visit{link_};
  std::map<TableName, std::optional<Keys>> keys;
  const TableList tables{link_.control(), filter};
  for (const ListedTable& table : tables.tables()) {
    if (!table.is_view) keys.try_emplace(table.name, Keys{});
  }
  for (auto& [table, own] : read_cascading_keys(link_.control(), tables.with_foreign_keys()))
    keys[table] = std::move(own);
  return keys;
}

FileCoordinate ServerCatalog::log_end() {
  const ServerLink::Visit visit{link_};
  return mysql::log_end(link_.control());
}

}  // namespace tailrace::mysql
