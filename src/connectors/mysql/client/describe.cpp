#include "connectors/mysql/client/describe.h"

#include <fmt/core.h>
#include <climits>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {
namespace {

constexpr const char* place_sql = "SELECT CONCAT(@@hostname, @@port, @@datadir)";

// The catalog rounds a FLOAT's default to six digits, and is in utf8mb3. The default of a TEXT or a
// BLOB is an expression, which SHOW CREATE TABLE has right.
bool has_doubtful_default(const Column& column) {
  const std::optional<ColumnDefault>& shown = column.declared.unlogged.default_value;
  const std::string& type = column.declared.type;
  if (!shown || type.ends_with("text") || type.ends_with("blob") || type == "json") return false;
  if (column.type == ColumnType::float32) return shown->scalar.as_double() != 0;
  if (column.type == ColumnType::binary || column.charset.is_binary()) return !shown->bytes.empty();
  return shown->bytes.find('?') != std::string::npos;
}

// DEFAULT() needs a row. The outer join makes one for any table, and the derived table, whose
// columns keep their defaults, hides from the function that this row is made up.
void read_exact_defaults(Connection& connection, TableSchema& table) {
  std::vector<Column*> doubtful;
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (Column& column : table.columns) {
    if (!has_doubtful_default(column)) continue;
    doubtful.push_back(&column);
    names.push_back("t." + quote_name(column.name));
    const std::string value = "DEFAULT(" + names.back() + ")";
    values.push_back(column.type == ColumnType::float32  ? value + " + 0e0"
                     : column.type == ColumnType::binary ? value
                                                         : label_text_sql(column, value));
  }
  if (doubtful.empty()) return;
  const Rows rows = connection.query(fmt::format(
      "SELECT {} FROM (SELECT {} FROM (SELECT 1) AS one LEFT JOIN {} AS t ON FALSE LIMIT 1) AS t",
      join(values, ", "), join(names, ", "), quote_name(table.name)));
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    const std::string& text = rows.at(0).at(i);
    doubtful[i]->declared.unlogged.default_value =
        doubtful[i]->type == ColumnType::float32
            ? ColumnDefault{.scalar = Value::of_double(parse_number<double>(text).value())}
            : ColumnDefault{.bytes = text};
  }
}

}  // namespace

std::string server_of(Connection& connection) {
  return connection.identity() + connection.value(place_sql);
}

std::optional<TableDescription> describe_table(Connection& connection, const TableName& table) {
  const ReadTransaction transaction{connection};
  const Access access = open_table(connection, table);
  if (access == Access::missing) return std::nullopt;
  if (access == Access::denied) {
    throw Error{fmt::format("this user may not read {} on {}", table.text(), connection.name()),
                Fix{"GRANT it what docs/copy.md lists on " + quote_name(table.database) + ".*"}};
  }
  const TableDefinition definition = read_table(connection, table).definition;
  const std::vector<Rows> answers = connection.query_all(
      {place_sql, "SHOW CREATE TABLE " + quote_name(table),
       "SELECT DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " +
           quote_text(table.database),
       "SELECT ENGINE" + from_catalog("TABLES", table),
       "SELECT DATA_TYPE, COLLATION_NAME, IFNULL(NUMERIC_SCALE, DATETIME_PRECISION), IS_NULLABLE, "
       "GENERATION_EXPRESSION, CHARACTER_MAXIMUM_LENGTH" +
           from_catalog("COLUMNS", table) + " ORDER BY ORDINAL_POSITION"});
  TableDescription description{
      // Without the type's name, GCC 12 destroys it twice if a later initializer throws.
      .schema = TableSchema{.name = table, .key = definition.key},
      .flavor = connection.flavor(),
      .server = connection.identity() + answers[0].at(0).at(0),
      .create_table = answers[1].at(0).at(1),
      .database_collation = answers[2].at(0).at(0),
      .engine = answers[3].at(0).at(0),
      .is_versioned = !definition.row_end.empty()};
  description.has_unlogged_cascades = !cascading_keys(table, description.create_table).empty() &&
                                      !logs_cascades(read_variables(connection));
  const Rows& facts = answers[4];
  for (std::size_t i = 0; i < definition.columns.size(); ++i) {
    const std::vector<std::string>& row = facts.at(i);
    Column& column = description.schema.columns.emplace_back(definition.columns[i].column);
    if (row[0] == "char") column.declared.length = parse_number<int>(row[5]).value();
    description.facts.push_back(
        {.data_type = row[0],
         .collation = row[1],
         // A FLOAT without a scale rounds nothing away.
         .scale = parse_number<unsigned>(row[2]).value_or(UINT_MAX),
         .is_nullable = row[3] == "YES",
         .is_generated = !row[4].empty(),
         .has_doubtful_labels = !definition.columns[i].doubtful_labels.empty(),
         .generated_as = row[4]});
  }
  read_exact_defaults(connection, description.schema);
  description.has_django_uuids =
      std::ranges::count(description.schema.columns, ColumnType::uuid, &Column::type) != 0 &&
      !connection.query("SELECT 1" + from_catalog("TABLES", {table.database, django_table}))
           .empty();
  return description;
}

}  // namespace tailrace::mysql
