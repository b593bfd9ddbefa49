#include <algorithm>

#include "compat/adopt/debezium.h"
#include "format/java/java_pattern.h"
#include "format/java/wildcards.h"

namespace tailrace::migrate {
namespace {

java::NameList name_list(const std::vector<std::string>& expressions) {
  return {expressions, "an entry of an include or exclude list"};
}

// Expressions of databases have one part, and those of tables two. `shop.*` also takes `shop_eu.t`.
bool translate(const std::vector<std::string>& expressions, std::size_t size,
               std::vector<TablePattern>& into) {
  for (const std::string& each : expressions) {
    auto parts = java::patterns_of(each);
    if (size == 2 && parts && parts->size() == 1 && each.ends_with(".*") &&
        std::ranges::count(each, '.') == 1) {
      parts->push_back(NamePattern::anything());
    }
    if (!parts || parts->size() != size) return false;
    into.push_back({parts->front(), size == 2 ? parts->back() : NamePattern::anything()});
  }
  return true;
}

// A table must be on both lists.
bool intersect(const std::vector<TablePattern>& databases, const std::vector<TablePattern>& tables,
               std::vector<TablePattern>& into) {
  const auto is_anything = [](const NamePattern& name) { return name.text() == "*"; };
  for (const TablePattern& table : tables) {
    for (const TablePattern& database : databases) {
      const NamePattern* narrow = &table.database;
      const NamePattern* wide = &database.database;
      if (is_anything(*narrow) || !wide->has_wildcard()) std::swap(narrow, wide);
      if (narrow->has_wildcard() && !is_anything(*wide)) return false;
      if (wide->matches(narrow->name(), true)) into.push_back({*narrow, table.table});
    }
  }
  return true;
}

}  // namespace

DebeziumTables::DebeziumTables(Settings& settings)
    : databases_{java::take_expressions(settings, "database.include.list")},
      excluded_databases_{java::take_expressions(settings, "database.exclude.list")},
      tables_{java::take_expressions(settings, "table.include.list")},
      excluded_tables_{java::take_expressions(settings, "table.exclude.list")},
      excluded_columns_{java::take_expressions(settings, "column.exclude.list")} {}

std::optional<TableFilter> DebeziumTables::translation() const {
  const auto or_all = [](const Expressions& list) {
    return list.empty() ? Expressions{".*"} : list;
  };
  std::vector<TablePattern> databases;
  std::vector<TablePattern> tables;
  TableFilter filter;
  const bool is_whole = translate(or_all(databases_), 1, databases) &&
                        translate(or_all(tables_), 2, tables) &&
                        intersect(databases, tables, filter.tables) &&
                        translate(excluded_databases_, 1, filter.excluded_tables) &&
                        translate(excluded_tables_, 2, filter.excluded_tables);
  return is_whole ? std::optional{filter} : std::nullopt;
}

TableChoice DebeziumTables::choose(Source& source) const {
  const java::NameList databases = name_list(databases_), tables = name_list(tables_),
                       excluded_databases = name_list(excluded_databases_),
                       excluded_tables = name_list(excluded_tables_);
  return choose_tables(source, translation(), [=](const TableName& name) {
    return databases.allows(name.database) && !excluded_databases.has(name.database) &&
           tables.allows(name.text()) && !excluded_tables.has(name.text());
  });
}

bool DebeziumTables::exclude_columns(Source& source, TableChoice& choice) const {
  const auto patterns = java::column_patterns_of(excluded_columns_);
  if (!patterns || patterns->empty()) return false;
  const java::NameList listed = name_list(excluded_columns_);
  TableFilter filter = choice.filter;
  filter.excluded_columns = *patterns;
  for (const TableName& table : choice.tables) {
    const SchemaPtr today = source.schema(table);
    for (std::size_t i = 0; today && i < today->columns.size(); ++i) {
      const std::string& column = today->columns[i].name;
      const bool is_listed = listed.has(table.text() + "." + column);
      if (filter.excludes(table, column) != is_listed) return false;
      if (is_listed && std::ranges::count(today->key, i) != 0) return false;
    }
  }
  choice.filter = std::move(filter);
  return true;
}

}  // namespace tailrace::migrate
