#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "feed/clock.h"
#include "feed/exclusion_guard.h"
#include "feed/feed_setup.h"
#include "feed/scan/cascaded_rows.h"
#include "feed/scan/changed_keys.h"
#include "feed/scan/chunk_readers.h"
#include "feed/scan/held_log.h"
#include "feed/scan/pace.h"
#include "feed/scan/progress_bar.h"
#include "feed/sink_writer.h"

namespace tailrace {

class CascadeIndex;

// Works through a checkpoint's scans, and merges their chunks into the stream. The source file
// explains why that is correct. Used from the feed's thread.
class ScanMerge {
 public:
  // Only while `state.scans` is not empty. `stream` must outlive it, and `held` if there is one.
  ScanMerge(const FeedSetup& setup, Checkpoint& state, Stream& stream, SinkWriter& writer,
            ExclusionGuard& guard, FeedClock& clock, CascadeIndex& index, HeldLog* held);

  // Every change from the log must pass through here. `is_first` in its transaction.
  void note(const Change& change, const TransactionInfo& transaction, bool is_first,
            bool replaces_row = true);
  // So must each cascade that was applied to a table whose scan has begun.
  void note(const Cascade& cascade);

  // Forgets the chunks on order. Call it before any change to `state.scans`.
  void start_over();

  // Between transactions: orders chunks, and delivers the next if it is due. Returns when to call
  // again, unless the stream moves or is woken first.
  [[nodiscard]] Deadline step(Deadline now);

  // After `step`: a snapshot is being read, whose coordinate the stream must not pass.
  [[nodiscard]] bool holds_stream() const { return is_holding_; }

  // Part of a chunk has been written, so the checkpoint no longer describes what the sink holds.
  [[nodiscard]] bool is_inside_chunk() const { return is_inside_chunk_; }

 private:
  struct Window {
    std::shared_ptr<ChunkOrder> order;
    std::uint64_t scan = 0;    // Its key in the checkpoint.
    std::uint64_t doubts = 0;  // As the index counted them at its order.
    ChangedKeys changed;
    ChangedKeys unsent;  // Of changes that replace their row in the index alone.
    CascadedRows cascaded;
    bool may_be_stale = false;  // Other cascades may have changed its rows after they were read.
    std::vector<std::uint64_t> companions;  // The scans of the request's.
  };

  [[nodiscard]] bool has_caught_up();
  [[nodiscard]] bool delivers_cascades() const;
  void follow_graph();
  [[nodiscard]] Deadline order_chunks(Deadline now);
  [[nodiscard]] bool must_wait(const TableScan& scan) const;
  [[nodiscard]] bool prepare(std::uint64_t number);
  void order_snapshot(std::uint64_t number);
  [[nodiscard]] std::vector<ScanCondition> conditions_of(const TableName& table) const;
  [[nodiscard]] bool has_markers(const TableScan& scan) const;
  void begin(std::uint64_t number);
  void deliver(Window& window);
  void deliver(Chunk& chunk, Window& window, std::uint64_t number);
  void write_rows(Chunk& chunk, Window& window, const TableScan& scan);
  void for_each_row(Chunk& chunk, Window& window, const std::function<void(const Change&)>& use);
  void write_row(const Change& change, const Stamp& stamp);
  void write_difference(Change change, const Stamp& stamp);
  void finish_table(std::uint64_t number, const SchemaPtr& schema);
  void write_event(TableEvent event);
  void for_scan_of(const TableName& table, const std::function<void()>& work) const;
  [[nodiscard]] std::string position_text() const;

  const FeedSetup& setup_;
  Checkpoint& state_;
  Stream& stream_;
  SinkWriter& writer_;
  ExclusionGuard& guard_;
  FeedClock& clock_;
  CascadeIndex& index_;
  HeldLog* held_;

  ScanPace pace_;
  ProgressBar progress_;

  std::deque<Window> windows_;  // In delivery order.

  std::shared_ptr<const CascadeGraph> graph_;  // If cascades are delivered.
  std::optional<Coordinate> visible_to_;
  std::optional<Coordinate> catch_up_to_;
  std::optional<std::uint64_t> sorted_at_;  // The count of insertions into the scans.
  bool is_caught_up_ = false;
  bool has_met_cascade_ = false;  // And no chunk since has been free of cascades.
  std::set<TableName> touched_by_xa_;
  bool is_inside_chunk_ = false;
  bool is_holding_ = false;
  std::vector<TableScan> following_;  // To be queued once the chunk at hand is delivered.
  ChunkReaders readers_;
};

}  // namespace tailrace
