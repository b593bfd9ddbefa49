#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/tenants/tenant_table.h"
#include "copy/copy_store.h"

namespace tailrace::migrate {

using mysql::listed_name;

void ensure_cutover_table(mysql::Connection& target) {
  mysql::ensure_own_table(target, "cutovers",
                          "(name VARBINARY(600) PRIMARY KEY, cut_over_at DATETIME NOT NULL)");
}

void record_cutover(mysql::Connection& target, const std::vector<TableName>& tables) {
  if (tables.empty()) return;
  std::vector<std::string> rows;
  for (const TableName& table : tables) rows.push_back(listed_name(table) + ", UTC_TIMESTAMP()");
  target.execute("REPLACE INTO tailrace.cutovers VALUES (" + join(rows, "), (") + ")");
}

void forget_cutover(mysql::Connection& target, const std::vector<TableName>& tables) {
  if (tables.empty()) return;
  std::vector<std::string> names;
  for (const TableName& table : tables) names.push_back(listed_name(table));
  target.execute("DELETE FROM tailrace.cutovers WHERE name IN (" + join(names, ", ") + ")");
}

void require_not_cut_over(mysql::Connection& target, const TableName& table,
                          const std::string& predicate) {
  const std::vector<mysql::TenantJob> jobs = mysql::tenant_jobs(target, table, predicate);
  if (std::ranges::any_of(jobs,
                          [](auto& job) { return job.has_same_predicate && !job.is_cut_over; }))
    return;
  const mysql::Access access = mysql::open_table(target, {"tailrace", "cutovers"});
  if (access == mysql::Access::missing) return;
  if (access == mysql::Access::denied) {
    throw Error{fmt::format("this user may not see whether {} on {} has been cut over, after which "
                            "a repair would undo the application's writes",
                            table.text(), target.name()),
                Fix{"GRANT SELECT ON tailrace.* to it, or add --despite-cutover"}};
  }
  const mysql::Rows times =
      target.query("SELECT cut_over_at FROM tailrace.cutovers WHERE name = " + listed_name(table));
  if (times.empty() && predicate.empty() && !jobs.empty()) {
    throw Error{fmt::format("a tenant has been moved into {} on {}, and a repair of all its rows "
                            "would replace other tenants'",
                            table.text(), target.name()),
                Fix{"give that tenant's --where; if no others are there, add --despite-cutover"}};
  }
  if (times.empty()) return;
  throw Error{fmt::format("{} on {} was cut over at {} UTC, so a repair would replace the "
                          "application's newer rows with the source's stale ones",
                          table.text(), target.name(), times[0][0]),
              Fix{"run without --repair to list the differences, and mend them by hand; only if "
                  "the application still writes to the source, add --despite-cutover"}};
}

}  // namespace tailrace::migrate
