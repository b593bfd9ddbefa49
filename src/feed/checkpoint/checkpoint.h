#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/tracked_map.h"
#include "change/table_description.h"
#include "change/timestamp.h"
#include "feed/checkpoint/dropped_names.h"
#include "feed/checkpoint/index_state.h"
#include "feed/checkpoint/journal.h"
#include "feed/routing/open_transaction.h"
#include "feed/routing/renamed_columns.h"
#include "feed/stream.h"

namespace tailrace {

// A scan that is not finished.
struct TableScan {
  // The last two are for the index of cascades.
  enum class Purpose {
    deliver,  // It sends every row.
    repair,   // It sends the rows that differ from the index.
    fill,     // It sends nothing, so nobody waits for it.
  };

  TableName table;
  std::uint64_t estimated_rows = 0;
  bool is_rescan = false;  // It makes up for a gap, so rows may have gone.
  bool begun = false;      // Its `begin` marker has been written.
  std::string cursor;      // After the last chunk delivered.
  std::uint64_t rows = 0;
  bool skips_refused = false;  // An operator chose to skip the rows that the sink refuses.
  bool is_snapshot = false;    // It is read at one instant, as if it had no key.
  Purpose purpose = Purpose::deliver;
  bool owes_end = false;  // This repair ends a scan that has delivered, and sends its marker.

  [[nodiscard]] bool delivers() const { return purpose == Purpose::deliver; }
  // For a sink that keeps tables: whether the table's logged rows go to it meanwhile.
  [[nodiscard]] bool takes_rows() const { return begun && !is_snapshot; }

  friend bool operator==(const TableScan&, const TableScan&) = default;
};

struct TopicState {
  TableName owner;
  std::uint32_t version = 1;
  std::uint64_t columns_digest = 0;  // 0 until the first row.
  bool is_unscanned = false;         // The table was added to the feed without a scan.

  friend bool operator==(const TopicState&, const TopicState&) = default;
};

// The columns of a table that has excluded ones, as last seen, in lower case.
struct GuardedTable {
  std::set<std::string> excluded;
  std::set<std::string> sent;
  bool is_dropped = false;   // A table that is renamed to its name still has to match.
  bool is_accepted = false;  // An operator has accepted the table's next change.
  bool is_new = false;       // The table is newer than the feed; its columns are not known yet.
  // Another table has taken the name, whose columns may have been renamed unseen.
  bool is_replaced = false;
  // The names under which the patterns match: the table's earlier ones, and for each renamed column
  // the one that it had.
  std::set<TableName> former_tables;
  std::map<std::string, std::string> former_columns;

  friend bool operator==(const GuardedTable&, const GuardedTable&) = default;
};

// A table that a query, a predicate or a mask applies to.
struct SelectedTable {
  std::uint64_t digest = 0;  // Of those, so that a change to them is noticed.
  TableTraits traits;        // Of the columns that they name, under the names that they use.

  friend bool operator==(const SelectedTable&, const SelectedTable&) = default;
};

// Dead letters that a commit counts as delivered, and that may not be published yet.
struct PendingLetters {
  std::string place;  // Its identity.
  std::string notes;  // Of the sink that writes there.

  friend bool operator==(const PendingLetters&, const PendingLetters&) = default;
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
  TrackedMap<std::uint64_t, TableScan> scans;  // They run in the order of their keys.
  TrackedMap<std::string, TopicState> topics;
  // Above every version that a forgotten topic has had, so that a name's versions only rise.
  std::uint32_t first_version = 1;
  TrackedMap<TableName, GuardedTable> guarded;
  TrackedMap<std::string, TopicState> routed_topics;  // Of `topic_column`. They have no owner.
  RenamedColumns renamed_columns;
  TrackedMap<TableName, SelectedTable> selected;
  std::string hash_key_check;  // Tells whether a key is the one that the feed has used.
  std::optional<OpenTransaction> open_transaction;

  // An operator chose to skip these tables' undeliverable changes in the transaction at the
  // position. An empty name stands for changes that name no table.
  std::set<TableName> skipped;
  // A rescan of every table is yet to begin.
  bool awaits_full_rescan = false;
  // Without a schema_change_policy it is `backfill`. This is decided when the feed is created.
  bool backfills = false;
  DroppedNames dropped;
  std::optional<PendingLetters> pending_letters;
  std::optional<IndexState> index;  // If the feed works out the rows of cascades.

  // What `store` has written so far. Only `store` and `parse` use this.
  struct Written {
    Journal journal;
    std::shared_ptr<const TableFacts> source_facts = SourceCheckpoint::no_facts();
    std::shared_ptr<const TableFacts> resolved_facts = source_facts;

    friend bool operator==(const Written&, const Written&) { return true; }
  } written;

  // Throws Error for what is damaged, or what a later release wrote.
  [[nodiscard]] static Checkpoint parse(const StoredCheckpoint& stored);
  // A small checkpoint is a single record. If `takes_parts` allows, a large one keeps its entries
  // for each table in parts, and writes only those that have changed since the last call.
  [[nodiscard]] StoredCheckpoint store(const std::function<bool()>& takes_parts);

  // Where the stream stood when the high-water mark was `time`, if that is still known.
  [[nodiscard]] std::optional<SourceCheckpoint> source_at(Timestamp time) const;

  // Whether the index of cascades is in use, so that a release without one must not go on from
  // here.
  [[nodiscard]] bool has_index() const;
  // Whether a scan may still send rows.
  [[nodiscard]] bool is_scanning() const;
  // Both queue the scan last. `schedule` also replaces an unfinished scan of the same table,
  // and stands for any gap that this was to make up for.
  void add_scan(TableScan scan);
  void schedule(TableScan scan);

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

}  // namespace tailrace
