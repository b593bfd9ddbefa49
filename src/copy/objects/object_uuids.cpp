// Where a table's UUIDs lose their dashes, a body that has them would fail or find nothing.
#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "copy/objects/object_plan.h"

namespace tailrace::migrate {
namespace {

bool has_dashes(const PlannedObject& object) {
  // With REPLACE, its author has probably taken them out.
  return mysql::has_dashed_uuid(object.source.sql) ||
         (object.names.calls.contains("uuid") && !object.names.calls.contains("replace"));
}

}  // namespace

void SourceObjects::block_dashed_uuids(ObjectPlan& plan) {
  if (!server_.is_mariadb() || target_flavor_ == Flavor::mariadb) return;
  std::unique_ptr<mysql::Connection> target;
  const auto has_bare_copy = [&](const TableName& table) {
    const auto is_object = [&](const PlannedObject& each) {
      return is_like_table(each.source.id.kind) && each.source.id.name == table;
    };
    if (!options_.move.filter.watches(table) || std::ranges::any_of(plan.objects, is_object))
      return false;
    const std::optional<TableDescription> from = mysql::describe_table(server_, table);
    if (!from || std::ranges::count(from->schema.columns, ColumnType::uuid, &Column::type) == 0)
      return false;
    if (!target) target = options_.move.target.connect(stop_);
    const auto to = mysql::describe_table(*target, plan.names.table_of(table));
    if (!to) return from->has_django_uuids;
    return std::ranges::any_of(from->schema.columns, [&](const Column& column) {
      return mysql::loses_dashes(column, to->schema);
    });
  };
  std::map<TableName, bool> is_bare;  // Many objects may name one table.
  for (PlannedObject& object : plan.objects) {
    if (!object.moves() || !has_dashes(object)) continue;
    const TableName own{object.source.id.name.database, object.source.table};
    for (const TableName& table : plan.names.tables) {
      if (table != own && !object.names.mentioned.contains(fold_case(table.table))) continue;
      if (!is_bare.contains(table)) is_bare[table] = has_bare_copy(table);
      if (!is_bare[table]) continue;
      object.block(
          "it has UUIDs with dashes, and those in " + table.text() + " lose theirs on MySQL",
          "write them without on the source, where that means the same: REPLACE(UUID(), '-', '')");
    }
  }
}

}  // namespace tailrace::migrate
