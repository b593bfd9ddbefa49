#include "connectors/mysql/client/table_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/log.h"
#include "base/text/text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_batch.h"
#include "connectors/mysql/ddl/schema/follow.h"

namespace tailrace::mysql {
namespace {

struct ListedColumn {
  CatalogColumn column;
  std::string collation;
  bool in_key = false;
  bool ends_row = false;
};

std::string columns_sql(const TableName& table) {
  return "SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, "
         "COLUMN_KEY, GENERATION_EXPRESSION, IS_NULLABLE, COLUMN_DEFAULT IS NULL, COLUMN_DEFAULT, "
         "EXTRA" +
         from_catalog("COLUMNS", table) + " ORDER BY ORDINAL_POSITION";
}

std::vector<ListedColumn> list_columns(const Rows& rows) {
  std::vector<ListedColumn> columns;
  for (const auto& row : rows) {
    const auto default_text = row[8] == "0" ? std::optional{row[9]} : std::nullopt;
    columns.push_back({{row[0], row[1], row[2], row[3], row[7] == "YES", default_text, row[10]},
                       row[4],
                       row[5] == "PRI",
                       row[6] == "ROW END"});
  }
  return columns;
}

struct Index {
  std::string name;
  bool is_hash = false;
  std::vector<std::pair<std::string, bool>> parts;  // Each column, and whether it descends.
};

std::vector<Index> unique_indexes(const Rows& shown) {
  // SHOW INDEX: Table, Non_unique, Key_name, Seq_in_index, Column_name, Collation, ... Index_type.
  std::vector<Index> indexes;
  for (const auto& row : shown) {
    if (row.at(1) != "0") continue;
    if (indexes.empty() || indexes.back().name != row.at(2)) {
      indexes.push_back({row.at(2), row.at(10) == "HASH"});
    }
    indexes.back().parts.emplace_back(row.at(4), row.at(5) == "D");
  }
  return indexes;
}

// The catalog marks the columns of the primary key, or of the unique key that stands in for it.
void find_key(CatalogTable& table, const std::vector<ListedColumn>& columns,
              const std::vector<Index>& indexes) {
  const std::string& row_end = table.definition.row_end;
  const auto marked = static_cast<std::size_t>(std::ranges::count_if(
      columns, [](const ListedColumn& each) { return each.in_key && !each.ends_row; }));
  for (const Index& index : indexes) {
    std::vector<KeyPart> key;
    bool all_marked = true;
    for (const auto& [name, descending] : index.parts) {
      if (!row_end.empty() && name == row_end) continue;
      const auto found = std::ranges::find_if(columns, [&name = name](const ListedColumn& each) {
        return each.in_key && equal_ignoring_case(each.column.name, name);
      });
      all_marked = all_marked && found != columns.end();
      if (!all_marked) break;
      key.push_back({static_cast<std::size_t>(found - columns.begin()), descending,
                     fmt::format("{} {} {} {}", name, found->column.column_type, found->collation,
                                 descending),
                     found->column.charset});
    }
    if (!all_marked || key.size() != marked) continue;
    for (const KeyPart& part : key) table.definition.key.push_back(part.column);
    table.key_index = index.name;
    table.key = std::move(key);
    return;
  }
}

// MariaDB's JSON is text with a check, which the catalog does not show to a reader.
std::vector<bool> ask_for_json(Connection& connection, const TableDefinition& table) {
  if (!connection.marks_json()) {
    const Rows shown = connection.query("SHOW CREATE TABLE " + quote_name(table.name));
    std::vector<bool> is_json;
    for (const DeclaredColumn& column :
         read_shown_table(shown.at(0).at(1), table.name, table.flavor).columns) {
      is_json.push_back(column.is_json);
    }
    return is_json;
  }
  std::vector<std::string> names;
  for (const ColumnDefinition& each : table.columns) names.push_back(quote_name(each.column.name));
  std::vector<Answer> answers;
  connection.ask_all(
      {"SELECT " + join(names, ", ") + " FROM " + quote_name(table.name) + " LIMIT 0"}, answers);
  return answers.at(0).is_json;
}

void mark_json_columns(TableDefinition& table, const std::vector<bool>& is_json) {
  for (std::size_t i = 0; i < is_json.size(); ++i) {
    Column& column = table.columns.at(i).column;
    if (!is_json[i] || column.type != ColumnType::text) continue;
    column.type = ColumnType::json;
    column.declared.type = "json";
  }
}

// A recursive query's column takes its type from the members that do not recur, so a number in the
// last member comes out as that label. MySQL keeps the labels only after a NULL.
void read_exact_labels(Connection& connection, const TableName& table, ColumnDefinition& column) {
  for (const std::size_t label : std::set{column.doubtful_labels}) {
    const std::uint64_t value =
        column.column.type == ColumnType::set ? std::uint64_t{1} << label : label + 1;
    const Rows rows = connection.query(
        fmt::format("WITH RECURSIVE tailrace_labels (n, v) AS (SELECT 0, NULL UNION ALL SELECT 2, "
                    "t.{0} FROM {1} AS t WHERE FALSE UNION ALL SELECT 1, {2} FROM tailrace_labels "
                    "WHERE n = 0) SELECT {3} FROM tailrace_labels WHERE n = 1 AND "
                    "CAST(v AS UNSIGNED) = {2}",
                    quote_name(column.column.name), quote_name(table), value,
                    label_text_sql(column.column, "v")));
    if (!rows.empty()) settle_labels(column, value, rows[0][0]);
  }
}

// Its JSON is not marked yet, and its labels may be in doubt.
CatalogTable listed_table(const TableName& table, Flavor flavor, std::span<const Answer> answers) {
  CatalogTable result{.definition = {.name = table, .flavor = flavor}};
  TableDefinition& definition = result.definition;
  const std::vector<ListedColumn> columns = list_columns(answers[0].rows);
  for (const ListedColumn& listed : columns) {
    definition.columns.push_back(define_column(listed.column, flavor));
    if (listed.ends_row) definition.row_end = listed.column.name;
  }
  const std::vector<Index> indexes = unique_indexes(answers[1].rows);
  if (flavor == Flavor::mariadb) {
    if (definition.row_end.empty() && !answers[2].rows.empty()) definition.row_end = "row_end";
    definition.hash_keys = static_cast<unsigned>(std::ranges::count_if(indexes, &Index::is_hash));
  }
  find_key(result, columns, indexes);
  return result;
}

Access access_of(const std::function<void()>& open) {
  using enum Refusal;
  try {
    open();
  } catch (const SqlError& error) {
    if (error.is({no_such_database, no_such_table})) return Access::missing;
    if (error.is({database_denied, table_denied, column_denied})) return Access::denied;
    throw;
  } catch (const LockError&) {
    return Access::locked;
  }
  return Access::granted;
}

std::string opening_sql(const TableName& table) {
  return "SELECT * FROM " + quote_name(table) + " LIMIT 0";
}

}  // namespace

std::string from_catalog(std::string_view view, const TableName& table) {
  return fmt::format(" FROM information_schema.{} WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                     view, quote_text(table.database), quote_text(table.table));
}

TableTraits read_column_traits(Connection& connection, const TableName& table) {
  TableTraits traits;
  for (const auto& row :
       connection.query("SELECT COLUMN_NAME, COLLATION_NAME, DATA_TYPE, NUMERIC_SCALE, "
                        "COLUMN_TYPE LIKE '%zerofill'" +
                        from_catalog("COLUMNS", table))) {
    const bool is_real = row[2] == "float" || row[2] == "double";
    traits[fold_case(row[0])] = {row[1], is_real ? parse_number<unsigned>(row[3]) : std::nullopt,
                                 row[4] == "1"};
  }
  return traits;
}

bool has_database(Connection& connection, const std::string& database) {
  const std::string sql = "SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = ";
  return !connection.query(sql + quote_text(database)).empty();
}

Access try_table(Connection& connection, const TableName& table) {
  return access_of([&] { connection.execute(opening_sql(table)); });
}

void warn_of_locked(const TableName& table) {
  log::warn("waiting for {}, which another session has locked (LOCK TABLES, or DDL)", table.text());
}

Access await_access(const TableName& table, const std::function<void()>& open) {
  Access access = access_of(open);
  if (access == Access::locked) warn_of_locked(table);
  while (access == Access::locked) access = access_of(open);
  return access;
}

Access open_table(Connection& connection, const TableName& table) {
  return await_access(table, [&] { connection.execute(opening_sql(table)); });
}

std::vector<std::string> definition_questions(const TableName& table, Flavor flavor) {
  std::vector<std::string> questions{columns_sql(table), "SHOW INDEX FROM " + quote_name(table)};
  if (flavor == Flavor::mariadb)
    questions.push_back("SELECT 1" + from_catalog("TABLES", table) +
                        " AND TABLE_TYPE = 'SYSTEM VERSIONED'");
  return questions;
}

std::optional<CatalogTable> answered_table(const TableName& table, Flavor flavor,
                                           const TableAnswers& answers) {
  CatalogTable result = listed_table(table, flavor, answers.more);
  const std::vector<ColumnDefinition>& columns = result.definition.columns;
  if (std::ranges::any_of(columns, [](const auto& each) { return !each.doubtful_labels.empty(); }))
    return std::nullopt;
  if (flavor == Flavor::mysql) return result;
  // SELECT * leaves out invisible columns.
  if (answers.is_json.size() != columns.size()) return std::nullopt;
  mark_json_columns(result.definition, answers.is_json);
  return result;
}

CatalogTable read_table(Connection& connection, const TableName& table) {
  std::vector<Answer> answers;
  connection.ask_all(definition_questions(table, connection.flavor()), answers);
  CatalogTable result = listed_table(table, connection.flavor(), answers);
  TableDefinition& definition = result.definition;
  if (connection.is_mariadb()) mark_json_columns(definition, ask_for_json(connection, definition));
  if (connection.is_mariadb() || connection.version() >= 80000) {
    for (ColumnDefinition& column : definition.columns)
      read_exact_labels(connection, table, column);
  }
  return result;
}

std::string label_text_sql(const Column& column, const std::string& expression) {
  return column.charset.is_binary() ? expression : "CONVERT(" + expression + " USING utf8mb4)";
}

bool settle_labels(ColumnDefinition& definition, std::uint64_t value, Bytes text) {
  std::vector<std::string>& labels = definition.column.labels;
  const auto settle = [&](std::size_t index, Bytes label) {
    if (definition.doubtful_labels.erase(index) != 0) labels[index] = label;
  };
  if (value == 0) return true;
  if (definition.column.type == ColumnType::enumeration) {
    settle(value - 1, text);
    return true;
  }
  // A SET's labels hold no commas. An empty one at the front leaves none in the text either.
  if (const std::size_t first = std::countr_zero(value);
      first < labels.size() && labels[first].empty() &&
      !definition.doubtful_labels.contains(first)) {
    value &= value - 1;
  }
  const std::vector<std::string_view> parts = split(text, ',');
  if (static_cast<std::size_t>(std::popcount(value)) != parts.size()) return value == 0;
  for (const std::string_view part : parts) {
    settle(std::countr_zero(value), part);
    value &= value - 1;
  }
  return true;
}

bool learn_labels(Connection& connection, const TableName& table, ColumnDefinition& definition,
                  std::uint64_t value) {
  const ReadTransaction transaction{connection};
  if (open_table(connection, table) != Access::granted) return false;
  // Current rows show the stream's labels only while the column's labels are as they were.
  const std::vector<ColumnDefinition> today = read_table(connection, table).definition.columns;
  const auto same = std::ranges::find_if(today, [&](const ColumnDefinition& each) {
    Column settled = each.column;
    if (settled.labels.size() != definition.column.labels.size()) return false;
    settled.declared = definition.column.declared;  // A checkpoint does not keep it.
    for (const std::size_t i : each.doubtful_labels)
      settled.labels[i] = definition.column.labels[i];
    return settled == definition.column;
  });
  if (same == today.end()) return false;

  const std::string name = quote_name(definition.column.name);
  const bool is_set = definition.column.type == ColumnType::set;
  for (const std::size_t label : std::set{definition.doubtful_labels}) {
    const std::uint64_t wanted = is_set ? std::uint64_t{1} << label : label + 1;
    if ((is_set ? value & wanted : value) != wanted ||
        !definition.doubtful_labels.contains(label)) {
      continue;
    }
    const Rows rows =
        connection.query(fmt::format("SELECT CAST({0} AS UNSIGNED), {1} FROM {2} WHERE CAST({0} AS "
                                     "UNSIGNED) & {3} = {4} LIMIT 1",
                                     name, label_text_sql(definition.column, name),
                                     quote_name(table), is_set ? wanted : UINT64_MAX, wanted));
    if (rows.empty() ||
        !settle_labels(definition, parse_number<std::uint64_t>(rows[0][0]).value(), rows[0][1])) {
      return false;
    }
  }
  return true;
}

}  // namespace tailrace::mysql
