#pragma once

#include <map>
#include <string>

#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"
#include "feed/scan/changed_keys.h"

namespace tailrace {

// Under `key_column` many rows share a key, so a new row must not overtake one that a scan has yet
// to bring. The feed's position therefore stays at a coordinate H until its scans are done:
//
//   1. The stream is read ahead, and none of it is delivered. It only tells which rows have
//   changed.
//   2. Chunks leave out every row that has changed since H. So they show the tables as of H.
//   3. The feed then starts again from H, and the log brings what they left out.
//
// The hold may end at any time, as by a crash, since 3 holds for any part of a scan. It is given up
// where 1 cannot tell. The log is then merged with the scans as in other feeds.
class HeldLog {
 public:
  static constexpr std::size_t most_key_bytes = 96 << 20;

  // For a feed that is between transactions. A rescan answers a pause, which the stream must pass
  // first. A feed with an end might never bring the rows that 2 leaves out.
  [[nodiscard]] static bool is_needed(const FeedOptions& options, const Checkpoint& state,
                                      bool has_end_time);

  // `options` and `state` outlive it.
  HeldLog(const FeedOptions& options, const Checkpoint& state, SourceCheckpoint at);

  [[nodiscard]] const SourceCheckpoint& checkpoint() const { return at_; }

  // Every change that is read ahead. Unless it `replaces_row`, as an event that a query leaves out
  // does not, the scan must still bring its row.
  void note(const Change& change, bool replaces_row);
  // Null if no row of that table has changed.
  [[nodiscard]] ChangedKeys* changed_in(const TableName& table);

  void give_up(std::string_view why);
  [[nodiscard]] bool is_given_up() const { return is_given_up_; }
  // Whether the stream has passed anything that is yet to be delivered.
  [[nodiscard]] bool must_rewind() const { return has_passed_changes_ || is_given_up_; }

 private:
  [[nodiscard]] bool may_change_scanned_rows(const Notice& notice) const;

  const FeedOptions& options_;
  const Checkpoint& state_;
  SourceCheckpoint at_;
  std::map<TableName, ChangedKeys> changed_;  // Has each table that was to be scanned.
  std::size_t key_bytes_ = 0;
  bool has_passed_changes_ = false;
  bool is_given_up_ = false;
};

}  // namespace tailrace
