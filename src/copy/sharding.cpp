#include "copy/sharding.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "copy/table_move.h"

namespace tailrace::migrate {
namespace {

// Each table, and whether it has that column.
std::map<std::string, bool> tables_with(mysql::Connection& source, const std::string& database,
                                        const std::string& column) {
  const std::string in_database = " WHERE TABLE_SCHEMA = " + mysql::quote_text(database);
  std::map<std::string, bool> tables;
  for (const auto& row : source.query("SELECT TABLE_NAME FROM information_schema.TABLES" +
                                      in_database + " AND TABLE_TYPE NOT IN ('VIEW', 'SEQUENCE')"))
    tables[row[0]] = false;
  for (const auto& row :
       source.query("SELECT TABLE_NAME FROM information_schema.COLUMNS" + in_database +
                    " AND COLUMN_NAME = " + mysql::quote_text(column))) {
    if (tables.contains(row[0])) tables[row[0]] = true;
  }
  return tables;
}

// The tables that a cascade may come from, or pass through, on its way to one of `below`.
std::set<std::string> tables_above(mysql::Connection& source, const std::string& database,
                                   std::vector<std::string> below) {
  std::set<std::string> found;
  while (!below.empty()) {
    const std::string child = std::move(below.back());
    below.pop_back();
    const auto keys =
        mysql::read_cascading_keys(source, {database, child}, /*waits_for_locks=*/false);
    for (const ForeignKey& key : keys.value_or(std::vector<ForeignKey>{})) {
      const std::string& parent = key.parent.table;
      if (key.parent.database == database && found.insert(parent).second) below.push_back(parent);
    }
  }
  return found;
}

std::string only_key_of(mysql::Connection& source, const TableName& table) {
  const std::optional<TableDescription> found = mysql::describe_table(source, table);
  if (found && found->schema.key.size() == 1)
    return found->schema.columns[found->schema.key.front()].name;
  throw Error{"PrimaryKeyTables names " + table.text() + ", which has no key of one column",
              Fix{"take it out"}};
}

}  // namespace

std::string Sharding::text() const {
  return fmt::format("{} = {}, by the key in [{}], {} [{}]", mysql::quote_name(key), value,
                     join(primary_key_tables, ","), includes ? "only" : "without",
                     join(expressions, ","));
}

// The servers' expressions have all that Go's have in common use, and std::regex has not.
bool Sharding::takes(const std::string& table, mysql::Connection& server) const {
  for (const std::string& expression : expressions) {
    try {
      if (expression.empty() ||
          server.value(fmt::format("SELECT {} COLLATE utf8mb4_bin REGEXP {}",
                                   mysql::quote_text(table), mysql::quote_text(expression))) == "1")
        return includes;
    } catch (const mysql::SqlError& error) {
      throw UsageError{fmt::format("{} has {}, which is no regular expression: {}",
                                   includes ? "IncludedTables" : "IgnoredTables",
                                   quoted_excerpt(expression), error.what()),
                       Fix{"write it like ^orders_.*$"}};
    }
  }
  return !includes;
}

std::string Sharding::choose_tables(TableMove& move, const std::stop_token& stop) const {
  const mysql::ServerAddress& address = move.choose_source(stop);
  mysql::Connection source{address, address.timeout * 6, stop};
  std::map<std::string, bool> tables = tables_with(source, database, key);
  const auto require_taken = [&](std::string_view setting, const std::string& table) {
    if (tables.erase(table) != 0 && takes(table, source)) return;
    throw Error{fmt::format("{} names {}, which is not in SourceDB, is left out, or is named twice",
                            setting, quoted_excerpt(table)),
                Fix{"check that name, IncludedTables and IgnoredTables"}};
  };
  std::string where;
  for (const std::string& table : primary_key_tables) {
    require_taken("PrimaryKeyTables", table);
    where += fmt::format("{}: {} = {}; ", mysql::quote_name({database, table}),
                         mysql::quote_name(only_key_of(source, {database, table})), value);
  }
  for (const JoinedTable& table : move.joined) require_taken("JoinedTables", table.name.table);

  std::vector<TableName> without_key;
  std::vector<std::string> taken = primary_key_tables;
  for (const auto& [table, has_key] : tables) {
    if (!takes(table, source)) continue;
    has_key ? taken.push_back(table) : without_key.push_back({database, table});
  }
  for (const std::string& table : taken) tables.erase(table);
  const bool has_any = taken.size() > primary_key_tables.size();
  for (const JoinedTable& table : move.joined) taken.push_back(table.name.table);
  const std::set<std::string> passed = tables_above(source, database, std::move(taken));
  for (const auto& [table, has_key] : tables) {
    // The feed must hear of its cascades, but takes none of its rows.
    if (passed.contains(table)) {
      where += mysql::quote_name({database, table}) + ": FALSE; ";
      continue;
    }
    move.filter.excluded_tables.push_back(
        {NamePattern::exactly(database), NamePattern::exactly(table)});
  }
  if (!has_any) {
    throw Error{fmt::format("no table of {} that is to be copied has the column {}",
                            quoted_excerpt(database), quoted_excerpt(key)),
                Fix{"check ShardingKey, SourceDB, IncludedTables and IgnoredTables, and this "
                    "user's grants"}};
  }
  if (!without_key.empty())
    log::info("left out, as they have no column {}: {}", key, listed(without_key));
  where += fmt::format("{} = {}", mysql::quote_name(key), value);
  log::info("moving the rows of --where {}", mysql::quote_text(where));
  return where;
}

}  // namespace tailrace::migrate
