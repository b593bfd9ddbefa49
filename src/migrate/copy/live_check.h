#pragma once

#include "migrate/copy/copy_watch.h"
#include "migrate/verify/table_pair.h"

namespace tailrace::migrate {

// Verifies a copy while it runs: each table once in full, and after that the keys that change. Used
// from one thread. After a TransientError it can go on.
class LiveCheck {
 public:
  struct TableState {
    std::uint64_t rows_compared = 0;
    bool is_compared = false;
    std::size_t differences = 0;
  };

  // All of these outlive it.
  LiveCheck(Sides& sides, CopyWatch& watch, Milestones& milestones, const TableFilter& filter)
      : sides_{sides}, watch_{watch}, milestones_{milestones}, filter_{filter} {}

  // Compares one more range of `loaded`, the tables whose scans are done. False if none is left.
  bool compare_some(const std::vector<TableName>& loaded);
  // Looks at every key that has changed or differed, once the target has caught up. False if it has
  // not by the deadline.
  bool recheck(Deadline deadline);

  // Every table of `loaded` has been compared, and no key is in doubt.
  [[nodiscard]] bool is_clean(const std::vector<TableName>& loaded) const;
  // Keys that differ although nothing has changed them. They have been printed.
  [[nodiscard]] std::size_t differences() const;
  [[nodiscard]] TableState state_of(const TableName& table) const;

 private:
  struct Table {
    TablePair pair;
    CopyWatch::Keys doubtful;
    CopyWatch::Keys different;
  };

  [[nodiscard]] bool catch_up(Deadline deadline);

  Sides& sides_;
  CopyWatch& watch_;
  Milestones& milestones_;
  const TableFilter& filter_;
  std::map<TableName, Table> tables_;
  FileOffset caught_up_to_;
};

}  // namespace tailrace::migrate
