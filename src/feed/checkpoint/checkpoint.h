#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "change/timestamp.h"
#include "feed/stream.h"

namespace tailrace {

// A scan that is not finished.
struct TableScan {
  TableName table;
  std::uint64_t estimated_rows = 0;
  bool is_rescan = false;  // Someone asked for it, to make up for a gap.
  bool begun = false;      // Its `begin` marker is out.
  std::string cursor;      // After the last chunk delivered.
  std::uint64_t rows = 0;
  bool skips_refused = false;  // Someone has decided to go on without rows that the sink refuses.

  friend bool operator==(const TableScan&, const TableScan&) = default;
};

struct TopicState {
  std::optional<TableName> owner;  // None once that table has been dropped.
  std::uint32_t version = 1;
  std::uint64_t columns_digest = 0;  // 0 until the first row.

  friend bool operator==(const TopicState&, const TopicState&) = default;
};

// The columns of a table that has excluded ones, as last seen, in lower case.
struct GuardedTable {
  std::set<std::string> excluded;
  std::set<std::string> sent;
  bool is_dropped = false;   // A table that is renamed to its name still has to match.
  bool is_accepted = false;  // Someone has decided that its next change exposes nothing.
  bool is_new = false;       // It has come since the start, and its columns are not known yet.

  friend bool operator==(const GuardedTable&, const GuardedTable&) = default;
};

// All that a feed needs to go on exactly where it was. docs/store.md gives the stored form.
struct Checkpoint {
  struct Resolved {
    Timestamp time;
    SourceCheckpoint source;

    friend bool operator==(const Resolved&, const Resolved&) = default;
  };

  std::optional<SourceCheckpoint> source;  // None for a feed that only scans.
  Timestamp clock;                         // Of the last message, or later.
  bool in_transaction = false;             // The rest of this transaction keeps `clock.wall`.
  std::optional<Resolved> resolved;        // The last one sent.
  std::optional<WallTime> end_time;
  std::deque<TableScan> scans;  // In the order in which they will run.
  std::map<std::string, TopicState> topics;
  std::map<TableName, GuardedTable> guarded;

  // Someone has decided to go on past what is wrong with these tables in the transaction at the
  // position. An empty name stands for what names no table.
  std::set<TableName> skipped;
  // A rescan of every table is yet to begin.
  bool awaits_full_rescan = false;

  // Throws Error for what a later release wrote.
  [[nodiscard]] static Checkpoint parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;

  // Where the stream stood when the high-water mark was `time`, if that is still known.
  [[nodiscard]] std::optional<SourceCheckpoint> source_at(Timestamp time) const;

  // Replaces an unfinished scan of the same table.
  void schedule(TableScan scan);

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

}  // namespace tailrace
