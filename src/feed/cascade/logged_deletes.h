#pragma once

#include <map>

#include "change/change.h"
#include "feed/scan/changed_keys.h"

namespace tailrace {

// MySQL 9.6 logs its cascades, but may then log a row's delete again: in a cycle of keys, and in a
// DELETE from several tables. This remembers the keys that one transaction's cascades have deleted,
// up to `most_window_bytes`.
class LoggedDeletes {
 public:
  // For each change of the transaction, in order.
  [[nodiscard]] bool is_repeat(const Change& row);
  void clear();

 private:
  std::map<TableName, ChangedKeys> keys_;
  std::size_t bytes_ = 0;
};

}  // namespace tailrace
