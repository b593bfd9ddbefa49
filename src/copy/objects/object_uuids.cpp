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

bool loses_dashes(const TableDescription& from, const std::optional<TableDescription>& to) {
  if (!to) return from.has_django_uuids;
  return std::ranges::any_of(from.schema.columns, [&](const Column& column) {
    const std::optional<std::size_t> there = to->schema.find(column.name);
    return column.type == ColumnType::uuid && there &&
           mysql::holds_bare_uuids(to->schema.columns[*there]);
  });
}

}  // namespace

void SourceObjects::block_dashed_uuids(ObjectPlan& plan) {
  if (!server_.is_mariadb() || target_flavor_ == Flavor::mariadb) return;
  std::unique_ptr<mysql::Connection> target;
  for (PlannedObject& object : plan.objects) {
    if (!object.moves() || !has_dashes(object)) continue;
    const TableName own{object.source.id.name.database, object.source.table};
    for (const TableName& table : plan.names.tables) {
      const auto is_object = [&](const PlannedObject& each) {
        return is_like_table(each.source.id.kind) && each.source.id.name == table;
      };
      if ((table != own && !object.names.mentioned.contains(fold_case(table.table))) ||
          !options_.move.filter.watches(table) || std::ranges::any_of(plan.objects, is_object)) {
        continue;
      }
      const std::optional<TableDescription> from = mysql::describe_table(server_, table);
      if (!from || std::ranges::count(from->schema.columns, ColumnType::uuid, &Column::type) == 0)
        continue;
      if (!target) target = options_.move.target.connect(stop_);
      if (!loses_dashes(*from, mysql::describe_table(*target, plan.names.table_of(table))))
        continue;
      object.block(
          "it has UUIDs with dashes, and those in " + table.text() + " lose theirs on MySQL",
          "write them without on the source, where that means the same: REPLACE(UUID(), '-', '')");
    }
  }
}

}  // namespace tailrace::migrate
