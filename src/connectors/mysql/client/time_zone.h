#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "change/value.h"
#include "connectors/mysql/client/connection.h"

// Our sessions are in UTC, where each TIMESTAMP has a text of its own. But a server computes a
// table's expressions in the session's zone, so a statement that makes it compute such an
// expression must run in the application's. There, an hour repeats each year, and TIMESTAMPs need
// the SQL below.
namespace tailrace::mysql {

// The expressions of a table that may give another result in another zone. Names are case-folded.
struct ZoneUse {
  struct GeneratedColumn {
    std::string name;
    bool is_virtual = false;
    bool is_indexed = false;
    bool reads_clock = false;  // Or anything else that is not in its row, such as RAND().
  };

  std::vector<GeneratedColumn> generated;
  std::set<std::string> defaults;  // The columns whose DEFAULT is such an expression.
  bool has_index_or_check = false;

  [[nodiscard]] bool affects_reads() const;
  // Of writes that leave no column to its DEFAULT.
  [[nodiscard]] bool affects_writes() const { return !generated.empty() || has_index_or_check; }
};

// From the output of SHOW CREATE TABLE.
[[nodiscard]] ZoneUse zone_use_of(std::string_view create_table);

// Puts a session into the zone that the server gives to new ones, for as long as it lives.
class ApplicationZone {
 public:
  // Does nothing unless it `is_needed`.
  explicit ApplicationZone(Connection& connection, bool is_needed = true);
  ~ApplicationZone();
  ApplicationZone(const ApplicationZone&) = delete;
  ApplicationZone& operator=(const ApplicationZone&) = delete;

 private:
  Connection* connection_;
};

// These two hold in any zone. `column` is a TIMESTAMP's quoted name.

// Its value as a session in UTC would show it.
[[nodiscard]] std::string utc_value_sql(const std::string& column);
// A condition that an index can serve. `relation` is one of `<`, `=` and `>`.
[[nodiscard]] std::string compare_instant_sql(const std::string& column, char relation,
                                              CivilTime utc);

}  // namespace tailrace::mysql
