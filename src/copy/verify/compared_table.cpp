#include "copy/verify/compared_table.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/source/scan/spooled_chunk.h"

namespace tailrace::migrate {
namespace {

TableDescription describe_existing(mysql::Connection& connection, const TableName& name) {
  std::optional<TableDescription> description = mysql::describe_table(connection, name);
  if (!description) {
    throw Error{fmt::format("{} has no table {}", connection.name(), name.text()),
                Fix{"check the databases in the URLs, and --rename"}};
  }
  return std::move(*description);
}

void read_rows(mysql::Connection& connection, const mysql::TableDefinition& table,
               const TableFilter& filter, const std::string& rows, bool is_in_zone,
               const ComparedTable::UseRow& use) {
  mysql::SpooledChunk chunk{table, filter};
  {
    const mysql::ApplicationZone zone{connection, is_in_zone};
    connection.for_each_row("SELECT " + chunk.select_list(is_in_zone) + rows,
                            [&](const mysql::Fields& row) { chunk.add(row); });
  }
  chunk.finish(nullptr);
  while (const std::optional<Row> row = chunk.next()) use(chunk.schema, *row);
}

}  // namespace

ComparedTable::ComparedTable(mysql::Connection& connection, const TableName& name)
    : description_{describe_existing(connection, name)},
      catalog_{mysql::read_table(connection, name)},
      is_in_zone_{mysql::zone_use_of(description_.create_table).affects_reads()},
      key_{description_, is_in_zone_} {}

void ComparedTable::add_history() {
  const mysql::Period period = mysql::period_of(description_.create_table).value();
  mysql::add_period(description_, period);
  mysql::add_period(catalog_.definition, period);
  const TableSchema& schema = description_.schema;
  period_ = {schema.find(period.start).value(), schema.find(period.end).value()};
}

void ComparedTable::pass_on(const SchemaPtr& schema, Row row, const UseRow& use) const {
  uuids_ ? use(uuids_->of(schema), uuids_->of(schema, row)) : use(schema, row);
}

mysql::Selection ComparedTable::chosen(mysql::Selection selection) const {
  if (!predicate_.empty()) selection.rows += " AND " + predicate_;
  return selection;
}

std::string ComparedTable::all_rows() const {
  return " FROM " + mysql::rows_sql(catalog_.definition) + " WHERE " +
         mysql::within(predicate_, "TRUE");
}

std::string ComparedTable::rows_with(std::span<const std::string_view> keys) const {
  return fmt::format(" FROM {} FORCE INDEX ({}) WHERE {}", mysql::rows_sql(catalog_.definition),
                     mysql::quote_name(catalog_.key_index),
                     mysql::within(predicate_, key_.matching(keys)));
}

void ComparedTable::list(mysql::Connection& connection, std::span<const std::size_t> columns,
                         const std::string& rows,
                         const std::function<void(std::string_view)>& use) const {
  mysql::TableDefinition only_key{.name = name(), .flavor = description_.flavor};
  for (const std::size_t index : columns) {
    only_key.key.push_back(only_key.columns.size());
    only_key.columns.push_back(catalog_.definition.columns[index]);
  }
  Buffer text;
  const UseRow as_key = [&](const SchemaPtr& schema, Row row) {
    text.clear();
    mysql::append_key(text, *schema, row);
    use(text.view());
  };
  read_rows(connection, only_key, {}, rows, false,
            [&](const SchemaPtr& schema, Row row) { pass_on(schema, row, as_key); });
}

std::vector<std::string> ComparedTable::keys_in(mysql::Connection& connection,
                                                const mysql::KeyRange& range) const {
  std::vector<std::string> keys;
  list(connection, catalog_.definition.key,
       chosen(mysql::KeyOrder{catalog_, connection}.select(range, false)).rows,
       [&](std::string_view key) { keys.emplace_back(key); });
  return keys;
}

void ComparedTable::list_values(mysql::Connection& connection, const std::string& column,
                                const std::function<void(std::string_view)>& use) const {
  const std::size_t columns[] = {description_.schema.find(column).value()};
  list(connection, columns,
       fmt::format("{0} AND {1} IS NOT NULL GROUP BY {1}", all_rows(), mysql::quote_name(column)),
       use);
}

void ComparedTable::read(mysql::Connection& connection, const std::string& rows,
                         const TableFilter& filter, const UseRow& use) const {
  read_rows(connection, catalog_.definition, filter, rows, is_in_zone_,
            [&](const SchemaPtr& schema, Row row) { pass_on(schema, row, use); });
}

// A row over max_allowed_packet has NULL for a digest. It is summed as a negative number that
// outweighs all the other digests.
ComparedTable::Sum ComparedTable::sum(mysql::Connection& connection, const std::string& digest,
                                      const std::string& rows) const {
  const mysql::ApplicationZone zone{connection, is_in_zone_};
  std::vector<std::string> result =
      connection
          .query(fmt::format("SELECT COUNT(*), SUM(IFNULL({}, -1{})){}", digest,
                             std::string(35, '0'), rows))
          .at(0);
  Sum sum{.rows = parse_number<std::uint64_t>(result[0]).value()};
  if (!result[1].starts_with('-')) sum.digests = std::move(result[1]);
  return sum;
}

}  // namespace tailrace::migrate
