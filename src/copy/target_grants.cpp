#include "copy/target_grants.h"

#include <fmt/core.h>

#include "base/text/text.h"

namespace tailrace::migrate {

TargetGrants::TargetGrants(mysql::Connection& target, bool drops_tables)
    : target_{target}, grants_{target}, drops_tables_{drops_tables} {}

bool TargetGrants::need(const TableName& table, const std::vector<std::string>& privileges) {
  bool has_all = true;
  for (const std::string& privilege : privileges) {
    if (grants_.has(privilege, table)) continue;
    lacking_[table.database].insert(privilege);
    has_all = false;
  }
  if (drops_tables_ && !grants_.has("DROP", table)) without_drop_.insert(table.database);
  return has_all;
}

void TargetGrants::report(Findings& findings) {
  need({"tailrace", "copies"}, {"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE"});
  without_drop_.erase("tailrace");
  for (const auto& [database, privileges] : lacking_) {
    const std::string names = join(std::vector(privileges.begin(), privileges.end()), ", ");
    findings.block(
        Error{fmt::format("{}: this user lacks {} on {}", target_.name(), names,
                          database == "tailrace" ? "tailrace.copies, where progress is kept"
                                                 : "the copies in " + database),
              Fix{grants_.grant_sql(names, database)}});
  }
  for (const std::string& database : without_drop_) {
    findings.warn(
        fmt::format("{}: this user lacks DROP on {}, so the copy will pause if the source "
                    "drops or renames a table",
                    target_.name(), database),
        Fix{grants_.grant_sql("DROP", database)});
  }
  check_read_only(findings);
}

void TargetGrants::check_read_only(Findings& findings) {
  const bool is_exempt = target_.is_mariadb() && target_.version() >= 101100
                             ? grants_.has_global({"READ_ONLY ADMIN"})
                             : grants_.has_global({"SUPER", "CONNECTION_ADMIN", "READ_ONLY ADMIN"});
  for (const auto& row : target_.query(
           "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'super_read_only', "
           "'innodb_read_only') AND Value <> 'OFF'")) {
    if (row.at(0) == "read_only" && is_exempt && row.at(1) != "NO_LOCK_NO_ADMIN") continue;
    findings.block(Error{fmt::format("{} takes no writes, as {} is on", target_.name(), row[0]),
                         Fix{"turn it off, or give the primary as TARGET"}});
  }
}

}  // namespace tailrace::migrate
