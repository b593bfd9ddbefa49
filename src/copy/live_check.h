#pragma once

#include <set>

#include "copy/copy_watch.h"
#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// The target is not what the copy has made of it, or may not be. There is no cutover until someone
// has seen to it.
class WrongTarget : public Error {
 public:
  using Error::Error;
};

[[nodiscard]] Fix mend_the_target(const Sides& sides);

// Verifies a copy while it runs: each table once in full, and after that the keys that change. Used
// from one thread. After a TransientError it can go on.
class LiveCheck {
 public:
  struct TableState {
    std::uint64_t rows_compared = 0;
    bool is_compared = false;
    std::size_t differences = 0;
  };

  // The first four outlive it. With `seeks_uncommitted`, comparisons also find the rows that open
  // transactions have changed on the source.
  LiveCheck(Sides& sides, CopyWatch& watch, PositionWaiters& waiters, const TableFilter& filter,
            std::uint64_t job_id, bool seeks_uncommitted)
      : sides_{sides},
        watch_{watch},
        waiters_{waiters},
        filter_{filter},
        job_id_{job_id},
        seeks_uncommitted_{seeks_uncommitted} {}

  // Compares a range, or a few small tables, of `loaded`: those whose scans are done. False if
  // nothing was left.
  bool compare_some(const std::vector<TableName>& loaded);
  // Looks at every key that has changed or differed, once the target has caught up. False if it has
  // not by the deadline.
  bool recheck(Deadline deadline);
  // Compares whole tables once more, the quickest first, for about `budget` at most. A recheck must
  // follow.
  void compare_quickest(Duration budget);
  // The table will be compared anew.
  void forget(const TableName& table);
  void forget_all();

  // Every table of `loaded` has been compared, and no key is in doubt.
  [[nodiscard]] bool is_clean(const std::vector<TableName>& loaded) const;
  // Keys that differ although nothing has changed them. They have been printed.
  [[nodiscard]] std::size_t differences() const;
  // Throws WrongTarget if there are differences.
  void require_no_differences() const;
  // With writes stopped, after a recheck: a table that an open transaction has changed.
  [[nodiscard]] std::optional<TableName> uncommitted() const;
  // The tables whose copies have been written since their comparison began, but not by the feed.
  [[nodiscard]] std::set<TableName> updated_by_others();
  [[nodiscard]] TableState state_of(const TableName& table) const;

 private:
  struct Table {
    std::unique_ptr<TablePair> pair;
    std::optional<std::string> update_time;  // Of the copy, until the feed has changed that.
    Duration took{};
    CopyWatch::Keys doubtful;
    CopyWatch::Keys different;
    CopyWatch::Keys maybe_uncommitted;
    bool may_be_locked = false;  // Stands in for those, without a key.
  };

  [[nodiscard]] std::unique_ptr<TablePair> pair_of(const TableName& table);
  [[nodiscard]] bool catch_up(Deadline deadline);
  void compare_range(Table& table);
  void recheck_uncommitted(Table& table);

  Sides& sides_;
  CopyWatch& watch_;
  PositionWaiters& waiters_;
  const TableFilter& filter_;
  std::uint64_t job_id_;
  bool seeks_uncommitted_;
  std::map<TableName, Table> tables_;
  FileCoordinate caught_up_to_;
};

}  // namespace tailrace::migrate
