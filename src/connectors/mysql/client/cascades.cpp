#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_batch.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {

std::vector<ForeignKey> cascading_keys(const TableName& table, const std::string& create_table) {
  const SqlContext context{.database = table.database};
  SqlTokens tokens{create_table, context};
  if (!tokens.accept_phrase({"CREATE", "TABLE"})) return {};
  tokens.take_table();
  return read_foreign_keys(tokens, table);
}

std::optional<std::vector<ForeignKey>> read_cascading_keys(Connection& connection,
                                                           const TableName& table,
                                                           bool waits_for_locks) {
  using enum Refusal;
  // On MariaDB, a bare SHOW CREATE TABLE makes another session's ALTER under LOCK TABLES fail with
  // a deadlock, as in the restore of a dump.
  const ReadTransaction transaction{connection};
  const Access access =
      waits_for_locks ? open_table(connection, table) : try_table(connection, table);
  if (access == Access::missing) return std::vector<ForeignKey>{};
  try {
    return cascading_keys(table,
                          connection.query("SHOW CREATE TABLE " + quote_name(table)).at(0).at(1));
  } catch (const SqlError& error) {
    if (error.is({database_denied, table_denied, column_denied})) return std::nullopt;
    throw;
  }
}

std::map<TableName, std::optional<std::vector<ForeignKey>>> read_cascading_keys(
    Connection& connection, std::span<const TableName> tables, bool waits_for_locks) {
  std::map<TableName, std::optional<std::vector<ForeignKey>>> keys;
  ask_of_tables(
      connection, tables, [](const TableName&) { return std::vector<std::string>{}; },
      [&](const TableName& table, const TableAnswers* answers) {
        keys[table] = answers != nullptr ? cascading_keys(table, answers->create_table)
                                         : read_cascading_keys(connection, table, waits_for_locks);
      },
      waits_for_locks);
  return keys;
}

}  // namespace tailrace::mysql
