#pragma once

#include <cstdint>
#include <deque>
#include <unordered_set>

#include "connectors/mysql/sink/row_plan.h"

namespace tailrace::mysql {

// Tells which new rows may be inserted while earlier transactions are still open on the target:
// those whose key none of them removes. Such an insert locks only its own row, which the earlier
// ones do not look for.
class EarlyInserts {
 public:
  // `plan` is one that `may_insert_early`.
  [[nodiscard]] bool allows(const RowPlan& plan, Row row) const;
  void note_removal(const RowPlan& plan, Row row);
  // The open transaction may touch any row.
  void note_unknown_work() { open_.back().is_unknown = true; }

  // Begins the next transaction. `uncommitted` of those before it are still open.
  void begin_next(std::size_t uncommitted);

 private:
  struct Transaction {
    std::unordered_set<std::size_t> removed;  // Hashes of keys.
    bool is_unknown = false;
  };

  std::deque<Transaction> open_{1};
};

}  // namespace tailrace::mysql
