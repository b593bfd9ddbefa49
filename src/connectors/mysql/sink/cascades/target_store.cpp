#include "connectors/mysql/sink/cascades/target_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "change/packed_row.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/row_key.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::mysql {
namespace {

bool is_bare_uuid(const CascadeTable& table, const Column& column, const Value& value) {
  return !value.is_null() && loses_dashes(column, table.description.schema);
}

// A foreign key matches ENUMs and SETs by number.
std::string key_literal(const CascadeTable& table, const Column& column, const Value& value) {
  if (is_bare_uuid(table, column, value)) return quote_text(to_hex(value.as_bytes()));
  if (!column.labels.empty() && !value.is_null()) return std::to_string(value.as_uint());
  Buffer literal;
  append_literal(literal, column, value);
  return std::string{literal.view()};
}

std::string condition_for(const CascadeTable& table, const std::vector<Column>& columns,
                          std::span<const std::string> where) {
  const auto is_instant = [&](const Column& column) {
    return table.is_in_zone && column.type == ColumnType::timestamp;
  };
  const bool is_list = columns.size() == 1 && !is_instant(columns[0]);
  std::vector<std::string> terms;
  std::vector<Value> row(columns.size());
  for (const std::string& packed : where) {
    unpack(packed, row);
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string name = quote_name(columns[i].name);
      parts.push_back(is_instant(columns[i]) ? compare_instant_sql(name, '=', row[i].as_civil())
                      : is_list              ? key_literal(table, columns[i], row[i])
                                             : name + "=" + key_literal(table, columns[i], row[i]));
    }
    terms.push_back(join(parts, " AND "));
  }
  return is_list ? fmt::format("{} IN ({})", quote_name(columns[0].name), join(terms, ","))
                 : join(terms, " OR ");
}

// InnoDB copies a CHAR with its padding, which a VARCHAR then keeps.
std::string new_literal(const CascadeTable& table, const Column& column, const Value& value) {
  if (value.is_null()) return "NULL";
  if (table.is_in_zone && column.type == ColumnType::timestamp)
    return fmt::format("CONVERT_TZ({}, '+00:00', @@time_zone)", key_literal(table, column, value));
  const std::optional<std::size_t> there = table.description.schema.find(column.name);
  if (column.declared.type != "char" || !there ||
      table.description.facts[*there].data_type != "varchar") {
    return key_literal(table, column, value);
  }
  std::string padded{value.as_bytes()};
  padded.resize(std::max<std::size_t>(padded.size(), std::max(column.declared.length, 0)), ' ');
  return key_literal(table, column, Value::of_bytes(padded));
}

std::string statement_for(const CascadeTable& table, const Cascade& cascade) {
  const std::string name = quote_name(table.description.schema.name);
  if (cascade.step.deletes) return "DELETE FROM " + name;
  std::vector<Value> values(cascade.set_columns.size());
  unpack(cascade.set, values);
  std::vector<std::string> assignments;
  for (const std::string& column : table.self_updating)
    assignments.push_back(fmt::format("{0}={0}", quote_name(column)));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Column& column = cascade.set_columns[i];
    assignments.push_back(quote_name(column.name) + "=" + new_literal(table, column, values[i]));
  }
  return fmt::format("UPDATE {} SET {}", name, join(assignments, ","));
}

}  // namespace

std::shared_ptr<const CascadeTable> CascadeTable::read(Connection& connection,
                                                       const TableName& name,
                                                       std::string predicate) {
  std::optional<TableDescription> description = describe_table(connection, name);
  if (!description) return nullptr;
  CascadeTable table{.description = std::move(*description), .predicate = std::move(predicate)};
  table.is_in_zone = zone_use_of(table.description.create_table).affects_writes();
  for (auto& row : connection.query("SELECT COLUMN_NAME" + from_catalog("COLUMNS", name) +
                                    " AND LOWER(EXTRA) LIKE '%on update%'")) {
    table.self_updating.push_back(std::move(row[0]));
  }
  return std::make_shared<const CascadeTable>(std::move(table));
}

const TableSchema* TargetStore::schema(const TableName& table) {
  const auto found = tables_.find(table);
  return found == tables_.end() || !found->second ? nullptr : &found->second->description.schema;
}

void TargetStore::apply(const Cascade& cascade, std::span<const std::size_t> columns,
                        const UseRow& use) try {
  const CascadeTable& table = *tables_.at(cascade.table());
  const std::string statement = statement_for(table, cascade);
  const ApplicationZone zone{connection_, table.is_in_zone};
  in_statements(cascade.where, [&](std::span<const std::string> where) {
    const std::string condition =
        within(table.predicate, condition_for(table, cascade.columns, where));
    if (!columns.empty() || observer_ != nullptr) read(cascade, condition, columns, use);
    connection_.execute(statement + " WHERE " + condition);
  });
  on_applied_(cascade);
} catch (const SqlError& error) {
  // The server's words for a duplicate quote the row.
  throw Error{
      fmt::format("cannot repeat a cascade into {}: {}", cascade.table().text(),
                  error.is({Refusal::duplicate_entry}) ? "the target finds a duplicate entry"
                                                       : error.what()),
      Fix{"give the target's table the source's definition, and this user the right to "
          "write it"}};
}

// An observer gets each row's key as it was, and as it will be.
void TargetStore::read(const Cascade& cascade, const std::string& condition,
                       std::span<const std::size_t> columns, const UseRow& use) {
  const CascadeTable& table = *tables_.at(cascade.table());
  const TableSchema& schema = table.description.schema;
  TableSchema selected;
  for (const std::size_t index : columns) selected.columns.push_back(schema.columns[index]);
  for (std::size_t i = 0; i < schema.columns.size() && observer_ != nullptr; ++i) {
    if (i >= schema.key.size() && !schema.key.empty()) break;
    selected.key.push_back(selected.columns.size());
    selected.columns.push_back(schema.columns[schema.key.empty() ? i : schema.key[i]]);
  }
  std::vector<std::string> list;
  for (const Column& column : selected.columns)
    list.push_back(select_sql(column, table.is_in_zone));

  TableSchema moved = selected;
  std::vector<Value> set(cascade.set_columns.size());
  unpack(cascade.set, set);
  std::map<std::size_t, Value> new_parts;
  std::vector<std::string> digits(set.size());
  for (std::size_t i = 0; i < set.size(); ++i) {
    for (const std::size_t part : selected.key) {
      if (fold_case(selected.columns[part].name) != fold_case(cascade.set_columns[i].name))
        continue;
      new_parts[part] = set[i];
      if (is_bare_uuid(table, cascade.set_columns[i], set[i])) {
        new_parts[part] = Value::of_bytes(digits[i] = to_hex(set[i].as_bytes()));
      } else if (moved.columns[part].labels.empty()) {
        moved.columns[part] = cascade.set_columns[i];
      }
    }
  }

  std::vector<Value> row(list.size());
  Buffer key;
  const auto note = [&](const TableSchema& keyed) {
    key.clear();
    append_key(key, keyed, row);
    observer_->note_change(cascade.table(), key.view());
  };
  connection_.for_each_row(
      fmt::format("SELECT {} FROM {} WHERE {}", join(list, ","), quote_name(schema.name),
                  condition),
      [&](const Fields& fields) {
        for (std::size_t i = 0; i < row.size(); ++i)
          row[i] = fields.is_null(i) ? Value{} : parse_selected(selected.columns[i], fields[i]);
        use(Row{row}.first(columns.size()));
        if (observer_ == nullptr) return;
        note(selected);
        for (const auto& [part, value] : new_parts) row[part] = value;
        if (!new_parts.empty()) note(moved);
      });
}

}  // namespace tailrace::mysql
