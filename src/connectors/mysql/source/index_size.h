#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// What a feed's index of cascades holds of one table. Columns are in lower case.
struct IndexedColumns {
  std::vector<std::string> key;
  std::set<std::vector<std::string>> links;  // The columns of its foreign keys.
  std::set<std::string> referenced;          // By other tables' keys.
  bool is_sent = false;
  bool is_updated = false;  // A cascade may update its rows.
};

struct IndexSize {
  double rows = 0;
  double bytes = 0;
  double bytes_with_old_rows = 0;  // If the feed's messages have them.
};

// From the catalog's statistics alone, which can be far off. It follows the layout of
// feed/cascade/index/table_rows.cpp.
[[nodiscard]] IndexSize estimate_index(Connection& server,
                                       const std::map<TableName, IndexedColumns>& tables);

}  // namespace tailrace::mysql
