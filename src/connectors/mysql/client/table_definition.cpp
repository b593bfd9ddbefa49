#include "connectors/mysql/client/table_definition.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/ddl/schema/follow.h"

namespace tailrace::mysql {
namespace {

ColumnDefinition define_declared(const DeclaredColumn& declared, Flavor flavor) {
  const bool is_time = declared.type.find("time") != std::string::npos;
  const bool has_charset = declared.is_text() || declared.has_labels();
  ColumnDefinition definition = define_column(
      {.name = declared.name,
       .data_type = declared.type,
       .column_type = declared.has_labels()
                          ? "('')"
                          : fmt::format("({},{}){}", is_time ? declared.scale : declared.length,
                                        declared.scale, declared.is_unsigned ? " unsigned" : ""),
       .charset = has_charset && declared.charset.empty() ? "utf8mb4" : declared.charset,
       .is_nullable = !declared.not_null},
      flavor);
  definition.column.labels = declared.labels;
  definition.doubtful_labels = declared.doubtful_labels;
  if (declared.is_json) {
    definition.column.type = ColumnType::json;
    definition.column.declared.type = "json";
  }
  return definition;
}

bool columns_read_alike(const ColumnDefinition& x, const ColumnDefinition& y) {
  if (x.column.name != y.column.name || x.column.type != y.column.type ||
      x.logged_as != y.logged_as || x.column.charset != y.column.charset) {
    return false;
  }
  for (std::size_t i = 0; i < std::min(x.column.labels.size(), y.column.labels.size()); ++i) {
    const bool is_doubtful = x.doubtful_labels.contains(i) || y.doubtful_labels.contains(i);
    if (!is_doubtful && x.column.labels[i] != y.column.labels[i]) return false;
  }
  return true;
}

}  // namespace

TableSchema TableDefinition::schema() const {
  TableSchema shape{.name = name, .key = key, .flavor = flavor};
  for (const ColumnDefinition& each : columns) shape.columns.push_back(each.column);
  return shape;
}

bool TableDefinition::reads_like(const TableDefinition& other) const {
  return key == other.key && row_end == other.row_end &&
         std::ranges::equal(columns, other.columns, columns_read_alike);
}

bool TableDefinition::has_more_labels(const TableDefinition& other) const {
  return !std::ranges::equal(columns, other.columns,
                             [](const ColumnDefinition& x, const ColumnDefinition& y) {
                               return x.column.labels.size() <= y.column.labels.size();
                             });
}

TableDefinition define_table(const TableName& name, DeclaredPtr declared) {
  TableDefinition table{.name = name,
                        .flavor = declared->flavor,
                        .key = declared->key(),
                        .row_end = declared->row_end};
  for (const DeclaredColumn& column : declared->columns)
    table.columns.push_back(define_declared(column, table.flavor));
  // Whether a key is long depends on the engine, which a statement need not name.
  if (table.flavor == Flavor::mariadb) {
    table.hash_keys =
        std::ranges::count(declared->indexes, DeclaredIndex::Kind::unique, &DeclaredIndex::kind);
  }
  table.declared = std::move(declared);
  return table;
}

void declare_table(TableDefinition& read, Bytes create_table) try {
  DeclaredTable table = read_shown_table(create_table, read.name, read.flavor);
  if (table.columns.size() != read.columns.size()) return;
  // Other queries than SHOW CREATE TABLE have told more of these.
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    table.columns[i].labels = read.columns[i].column.labels;
    table.columns[i].doubtful_labels = read.columns[i].doubtful_labels;
    table.columns[i].is_json =
        read.flavor == Flavor::mariadb && read.columns[i].column.type == ColumnType::json;
  }
  auto declared = std::make_shared<const DeclaredTable>(std::move(table));
  if (define_table(read.name, declared).reads_like(read)) read.declared = std::move(declared);
} catch (
    const CannotFollow&) {  // NOLINT(bugprone-empty-catch): the catalog is then asked after DDL.
}

}  // namespace tailrace::mysql
