#pragma once

#include <optional>
#include <string>

#include "change/table_filter.h"
#include "sink/mysql/target.h"

namespace tailrace::migrate {

// Which tables go from where to where.
struct TableMove {
  std::string source_url;
  mysql::ServerAddress source;
  mysql::Target target;
  TableFilter filter;
};

}  // namespace tailrace::migrate
