#pragma once

#include <string_view>
#include <vector>

#include "change/table_filter.h"
#include "connectors/mysql/sink/target.h"

namespace tailrace::migrate {

// Which tables go from where to where.
struct TableMove {
  std::vector<mysql::ServerAddress> sources;  // One, or a primary and its replicas.
  mysql::Target target;
  TableFilter filter;

  // The source that mysql::server_of calls `wanted`, or else the first that takes writes, or else
  // the first that answers. Throws Error if none of several does.
  [[nodiscard]] const mysql::ServerAddress& choose_source(const std::stop_token& stop,
                                                          std::string_view wanted = {}) const;
};

}  // namespace tailrace::migrate
