#include "copy/shared_counters.h"

#include <fmt/core.h>

#include <numeric>

#include "base/text/text.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::migrate {
namespace {

bool count_apart(Sides& sides) {
  const auto steps_of = [](mysql::Connection& server) {
    const auto row =
        server.query("SELECT @@GLOBAL.auto_increment_increment, @@GLOBAL.auto_increment_offset")
            .at(0);
    return std::pair{parse_number<int>(row[0]).value(), parse_number<int>(row[1]).value()};
  };
  const auto [our_step, our_offset] = steps_of(sides.source());
  const auto [their_step, their_offset] = steps_of(sides.target());
  return (our_offset - their_offset) % std::gcd(our_step, their_step) != 0;
}

bool has_counted_key(mysql::Connection& target, const TableName& copy) {
  return target.value("SELECT COUNT(*) = 1 AND MAX(EXTRA LIKE '%auto_increment%')" +
                      mysql::from_catalog("COLUMNS", copy) + " AND COLUMN_KEY = 'PRI'") == "1";
}

}  // namespace

void warn_of_shared_counters(const std::vector<TableSummary>& tables, Sides& sides,
                             Findings& findings) {
  if (count_apart(sides)) return;
  std::vector<TableName> counted;
  for (const TableSummary& table : tables) {
    const TableName copy = sides.renames().of(table.name);
    if (sides.shares(table.name) && has_counted_key(sides.target(), copy)) counted.push_back(copy);
  }
  if (counted.empty()) return;
  findings.warn(fmt::format("both servers may give out the same AUTO_INCREMENT ids in {}, and the "
                            "copy pauses if two rows meet",
                            listed(counted)),
                Fix{"give the servers one auto_increment_increment, and each its own "
                    "auto_increment_offset"});
}

}  // namespace tailrace::migrate
