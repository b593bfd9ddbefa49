#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "change/table_filter.h"
#include "connectors/mysql/sink/target.h"
#include "copy/sharding.h"

namespace tailrace::migrate {

// A table that tenants share rows of. A tenant's are those that its rows in other tables refer to.
struct JoinedTable {
  struct Reference {
    TableName table;
    std::string column;  // Holds the joined table's key.
  };

  TableName name;
  std::vector<Reference> references;
};

// Which tables go from where to where.
struct TableMove {
  std::vector<mysql::ServerAddress> sources;  // One, or a primary and its replicas.
  mysql::Target target;
  TableFilter filter;
  std::string where;                // The feed's option. Empty for all rows.
  std::vector<JoinedTable> joined;  // The feed has them, but none of their rows.
  std::optional<Sharding> sharding;

  // `text` is `joined=table.column`, with more references after commas. Throws UsageError.
  void add_joined(std::string_view text);
  void add_joined(const TableName& table, JoinedTable::Reference reference);
  [[nodiscard]] bool joins(const TableName& table) const {
    return std::ranges::count(joined, table, &JoinedTable::name) != 0;
  }
  // What to do on the target before a copy can start anew.
  [[nodiscard]] std::string emptying() const {
    return where.empty() ? "empty the target's tables" : "delete the tenant's rows on the target";
  }

  // The source that mysql::server_of calls `wanted`, or else the first that takes writes, or else
  // the first that answers. Throws Error if none of several does.
  [[nodiscard]] const mysql::ServerAddress& choose_source(const std::stop_token& stop,
                                                          std::string_view wanted = {}) const;
};

}  // namespace tailrace::migrate
