#pragma once

#include <map>
#include <set>
#include <vector>

#include "feed/sink.h"
#include "lake/sink/table_writer.h"

namespace tailrace::lake {

// A run's tables, and what the store has of them. Calls throw TableError where one is disputed.
class TableSet {
 public:
  // Publishes what the last checkpoint counts as delivered. `lake` outlives it.
  TableSet(const LakeRun& lake, const SinkRun& run);

  // It lasts until `take_forgotten` names it.
  [[nodiscard]] TableWriter& writer_of(const TableName& name);
  [[nodiscard]] std::map<TableName, TableWriter>& writers() { return writers_; }
  // The tables that have gone since the last call.
  [[nodiscard]] std::vector<TableName> take_forgotten() { return std::exchange(forgotten_, {}); }

  // Forgets the tables that the feed has no more, and makes stale those that it cannot go on with.
  void check(FeedControl& feed, const TableFilter& filter, Source* source);
  // `feed` is null until the run has started.
  void commit(const Commit& commit, FeedControl* feed);
  // One piece of compaction. False if there was none to do.
  bool keep_up();

  // Where the feed's scans cannot be changed, the next run asks for the rescan.
  void restart_if_stale(const TableName& name);
  [[noreturn]] void pause_for(const std::vector<Disputed>& disputes);

 private:
  [[nodiscard]] bool has_other_exclusions(const TableName& name, Source* source) const;
  std::vector<TableName> publish_batches();
  void keep_up(const TableName& name);

  const LakeRun& lake_;
  CheckpointStore& store_;
  LakeNotes saved_;  // As they go with the stored checkpoint.
  std::map<TableName, TableWriter> writers_;
  std::set<TableName> unkept_;  // Those with compaction left to do.
  std::vector<TableName> forgotten_;
  bool is_checked_ = false;
};

}  // namespace tailrace::lake
