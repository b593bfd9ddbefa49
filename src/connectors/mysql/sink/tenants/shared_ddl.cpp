#include "connectors/mysql/sink/tenants/shared_ddl.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/sink/ddl/repeatable.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/sink/tenants/tenant_table.h"

namespace tailrace::mysql {
namespace {

bool keeps_predicate(const Notice& notice, const std::string& predicate) {
  std::vector<std::string> columns = notice.schema_change.changed_columns;
  for (const Renaming::ColumnRename& each : notice.renaming.columns)
    columns.insert(columns.end(), {each.from, each.to});
  return std::ranges::none_of(
      columns, [&](const std::string& column) { return names_column(predicate, column); });
}

// A job records itself before it looks for others, so of two that race, one sees the other.
bool may_alter_alone(const Notice& notice, const TableKeeper::Parts& parts, OwnTables& own) {
  const TableName& table = notice.table.value();
  if ((notice.kind != Notice::Kind::altered && notice.kind != Notice::Kind::columns_changed) ||
      !own.has(table)) {
    return false;
  }
  const TableName copy = parts.target.renames.of(table);
  const std::string predicate = parts.catalog.predicate_of(table);
  if (!keeps_predicate(notice, predicate)) return false;
  record_tenant(parts.control, parts.job_id, copy, predicate);
  return tenant_jobs(parts.control, copy, predicate).size() == 1 &&
         (predicate.empty() || !has_rows(parts.control, copy, "(" + predicate + " IS NOT TRUE)"));
}

}  // namespace

bool may_repeat_when_shared(const DdlStatement& ddl, const TableKeeper::Parts& parts,
                            OwnTables& own) {
  const DdlVerb verb = verb_of(ddl);
  const auto found = std::ranges::find_if(
      ddl.notices, [&](const Notice& notice) { return may_change_table(verb, notice); });
  if (found == ddl.notices.end()) return false;
  if (verb == DdlVerb::truncate ||
      (verb == DdlVerb::create && found->kind != Notice::Kind::dropped) ||
      (verb == DdlVerb::alter && ddl.notices.size() == 1 && may_alter_alone(*found, parts, own))) {
    return true;
  }
  const TableName copy = parts.target.renames.of(found->table.value());
  throw Refused{
      fmt::format("its DDL is not repeated, as other tenants may share {}{} on the target",
                  copy.text(), copy.table.empty() ? "*" : ""),
      Fix{"make the same change there, if it is right for all of them"}};
}

}  // namespace tailrace::mysql
