#include "connectors/mysql/sink/tenants/tenant_rows.h"

#include <fmt/core.h>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/versioned_rows.h"

namespace tailrace::mysql {
namespace {

bool compare_alike(const TableDescription& from, std::size_t here, const TableDescription& to,
                   std::size_t there, const Dialect& dialect) {
  const Column& ours = from.schema.columns[here];
  const Column& theirs = to.schema.columns[there];
  if (ours.type <= ColumnType::unsigned_integer) return theirs.type <= ColumnType::unsigned_integer;
  const std::string& collation = from.facts[here].collation;
  return ours.type == theirs.type && ours.labels == theirs.labels &&
         (collation.empty() || dialect.collation_for(collation) == to.facts[there].collation);
}

}  // namespace

std::string within(const std::string& predicate, const std::string& condition) {
  return predicate.empty() ? condition : "(" + condition + ") AND " + predicate;
}

bool names_column(std::string_view predicate, std::string_view column) {
  return fold_case(predicate).find(fold_case(quote_name(column))) != std::string::npos;
}

std::vector<Error> predicate_misfits(const std::string& predicate, const TableDescription& from,
                                     const TableDescription* to, const TableFilter& filter,
                                     const Dialect& dialect) {
  std::vector<Error> found;
  if (predicate.empty()) return found;
  const auto add = [&](const std::string& why, std::string fix) {
    found.emplace_back(fmt::format("{} cannot share a table: {}", from.schema.name.text(), why),
                       Fix{std::move(fix)});
  };
  const TableDescription& copy = to != nullptr ? *to : from;
  if (copy.is_versioned && dialect.traits().flavor == Flavor::mariadb) {
    add("it is system-versioned, and one tenant's history cannot be deleted by itself",
        "have the table without versioning on the target, or leave it out");
  }
  const ZoneUse zone = zone_use_of(copy.create_table);
  for (std::size_t i = 0; i < from.schema.columns.size(); ++i) {
    const Column& column = from.schema.columns[i];
    if (!names_column(predicate, column.name)) continue;
    const std::optional<std::size_t> there = copy.schema.find(column.name);
    if (filter.excludes(from.schema.name, column.name)) {
      add("its column " + column.name + " tells whose a row is, and is excluded",
          "copy that column");
    } else if (!there || (to != nullptr && !compare_alike(from, i, *to, *there, dialect))) {
      add("its column " + column.name +
              " tells whose a row is, and is missing on the target, or has another type or "
              "collation there",
          "give it the source's definition there");
    } else if (column.type == ColumnType::timestamp &&
               (zone.affects_writes() || !zone.defaults.empty())) {
      add("it is written in the application's time zone, which would change the predicate on " +
              column.name,
          "choose the rows by a column that is not a TIMESTAMP");
    }
  }
  return found;
}

bool has_rows(Connection& target, const TableName& table, const std::string& predicate) {
  return !target
              .query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", quote_name(table),
                                 within(predicate, "TRUE")))
              .empty();
}

void delete_rows(Connection& target, const TableName& table, const std::string& predicate) {
  const std::string name = quote_name(table);
  const ApplicationZone zone{
      target,
      predicate.empty() ||
          zone_use_of(target.query("SHOW CREATE TABLE " + name).at(0).at(1)).affects_writes()};
  if (predicate.empty()) return delete_all_rows(target, table);
  target.execute("DELETE FROM " + name + " WHERE " + predicate);
}

}  // namespace tailrace::mysql
