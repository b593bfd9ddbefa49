#pragma once

#include <map>
#include <set>

#include "connectors/mysql/client/grants.h"
#include "copy/findings.h"

namespace tailrace::migrate {

// Gathers what the target's user lacks, to say it once for each database.
class TargetGrants {
 public:
  // `target` outlives it.
  TargetGrants(mysql::Connection& target, bool drops_tables);

  // By the target's names. Returns whether the user has them all.
  bool need(const TableName& table, const std::vector<std::string>& privileges);
  // Also checks what any copy needs.
  void report(Findings& findings);

 private:
  void check_read_only(Findings& findings);

  mysql::Connection& target_;
  mysql::Grants grants_;
  bool drops_tables_;
  std::map<std::string, std::set<std::string>> lacking_;  // By database.
  std::set<std::string> without_drop_;
};

}  // namespace tailrace::migrate
