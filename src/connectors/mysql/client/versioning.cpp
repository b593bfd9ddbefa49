#include "connectors/mysql/client/versioning.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

Column period_column(const std::string& name) {
  return {.name = name,
          .type = ColumnType::timestamp,
          .declared = {.type = "timestamp", .is_nullable = false, .scale = 6}};
}

bool ends_row(const Column& column) { return column.declared.type == row_end_type; }

}  // namespace

std::optional<Period> period_of(std::string_view create_table) {
  const SqlContext context{.flavor = Flavor::mariadb};
  for (SqlTokens tokens{create_table, context}; !tokens.at_end(); tokens.next()) {
    if (tokens.accept_phrase({"WITH", "SYSTEM", "VERSIONING"})) return Period{};
    if (!tokens.accept_phrase({"PERIOD", "FOR", "SYSTEM_TIME"}) || !tokens.accept('(')) continue;
    Period period;
    period.start = tokens.take_text().value_or("");
    tokens.accept(',');
    period.end = tokens.take_text().value_or("");
    return period;
  }
  return std::nullopt;
}

void add_period(TableDefinition& table, const Period& period) {
  for (const std::string& name : {period.start, period.end}) {
    auto found = std::ranges::find_if(table.columns, [&](const ColumnDefinition& each) {
      return equal_ignoring_case(each.column.name, name);
    });
    if (found == table.columns.end())
      found = table.columns.insert(found, {period_column(name), FieldType::timestamp});
    if (name == period.end) found->column.declared.type = row_end_type;
  }
}

void add_period(TableDescription& table, const Period& period) {
  for (const std::string& name : {period.start, period.end}) {
    if (!table.schema.find(name)) {
      table.schema.columns.push_back(period_column(name));
      table.facts.push_back({.data_type = "timestamp", .scale = 6});
    }
    table.facts[table.schema.find(name).value()].is_generated = false;
  }
}

void add_end_to_key(CatalogTable& table) {
  const std::size_t end = find_row_end(table.definition.schema()).value();
  table.definition.key.push_back(end);
  table.key.push_back({.column = end, .ordering = std::string{row_end_type}});
}

std::optional<std::size_t> find_row_end(const TableSchema& schema) {
  const auto found = std::ranges::find_if(schema.columns, ends_row);
  if (found == schema.columns.end()) return std::nullopt;
  return found - schema.columns.begin();
}

std::string rows_sql(const TableDefinition& table) {
  const bool has_history = std::ranges::any_of(table.columns, ends_row, &ColumnDefinition::column);
  return quote_name(table.name) + (has_history ? " FOR SYSTEM_TIME ALL" : "");
}

bool is_earlier(const Value& a, const Value& b) {
  const auto fields = [](CivilTime t) {
    return std::array<std::uint64_t, 7>{t.year,   t.month,  t.day,        t.hour,
                                        t.minute, t.second, t.microsecond};
  };
  return fields(a.as_civil()) < fields(b.as_civil());
}

}  // namespace tailrace::mysql
