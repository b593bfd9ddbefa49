#pragma once

#include <optional>

#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/origin_counter.h"
#include "feed/clock.h"
#include "feed/commit_schedule.h"
#include "feed/exclusion_guard.h"
#include "feed/feed_setup.h"
#include "feed/notice_policy.h"
#include "feed/scan/scan_merge.h"
#include "feed/scan/scan_queue.h"
#include "feed/sink_writer.h"
#include "feed/ticker.h"

namespace tailrace {

// Where a feed ends, once its scans are done.
struct FeedEnd {
  std::optional<Position> position;
  std::optional<WallTime> time;  // Nothing stamped with it or later is delivered.
  bool may_be_passed = false;    // It is only `now`, so it waits for the index's scans too.
};

// Moves changes from one stream into one sink, until the end or the first failure. The pump keeps
// `state` up to date, except that `state.source` moves only with a commit.
class Pump {
 public:
  Pump(const FeedSetup& setup, FeedEnd end, std::uint64_t epoch, Checkpoint& state, Stream& stream,
       Sink& sink);

  [[nodiscard]] bool is_indexed(const TableName& table) const { return index_.has(table); }
  // For a new feed, before anything is stored.
  void check_routing() { writer_.check_routing(); }
  // Stores the checkpoint as it is, so that a new feed's start is never chosen twice.
  void commit_start() { commit(Resolve::never); }
  // Comes next.
  void start_sink();

  // After either kind of `rewind`, another pump must go on from the checkpoint: see HeldLog, and
  // CascadeIndex::follow_keys.
  enum class Outcome { ended, rewind, rewind_without_hold };

  // Commits what has been written before it returns, and if possible also at a stop or an Error.
  [[nodiscard]] Outcome run(bool may_hold_log, std::optional<FileCoordinate> commit_before = {});
  // After a rewind, for the next pump: where a transaction begins that has failed.
  [[nodiscard]] const std::optional<FileCoordinate>& commit_before() const {
    return commit_before_;
  }

 private:
  enum class Resolve { never, if_due, if_new };

  void pump();
  // Returns whether the stream is idle.
  [[nodiscard]] bool read_ahead(Deadline deadline);
  void report(bool is_idle);
  void secure_clock();
  [[nodiscard]] Deadline between_transactions(Deadline now);
  [[nodiscard]] Deadline step_scans(Deadline now);
  [[nodiscard]] bool waits_for_scans() const;
  [[nodiscard]] bool has_ended() const;
  void pass_time(WallTime time);

  void deliver(Transaction& transaction);
  [[nodiscard]] std::uint64_t changes_before_end() const;
  void deliver_change(const Change& change, Transaction& transaction, Timestamp time);
  void handle(const Change& change, Transaction& transaction, const Stamp& stamp);
  void write_row(const Change& row, const Stamp& stamp, const TransactionInfo& transaction);
  void write_gap(const Notice& notice, const Stamp& stamp);
  void pass_ddl(const Notice& ddl, const Stamp& stamp);
  void apply(const Notice& notice, const Stamp& stamp);
  void rescan_selected(const TableName& table);
  void add_to_rescan(const Notice& notice);
  void guard(const Change& change, Transaction& transaction);
  void halt_unless_skipped(const Change& change, const Error& error, Transaction& transaction);
  // Runs `write`, and halts at `change` if that is refused.
  void write_or_halt(const Change& change, Transaction& transaction, auto write) {
    try {
      write();
    } catch (const TableError&) {
      throw;
    } catch (const Error& error) {
      if (writer_.is_broken()) throw;
      halt_unless_skipped(change, error, transaction);
    }
  }
  void warn_once(std::string warning);
  void poll_inside_transaction(Transaction& transaction);

  // In pump_cascades.cpp.
  [[nodiscard]] bool follow_keys();
  void index(const Change& change, const TransactionInfo& transaction);
  void derive(const Change& cascade, Transaction& transaction, Timestamp time);
  // These two move `time` past what they write.
  void catch_up(const Change& row, Transaction& transaction, Timestamp& time);
  void write_derived(const Change& row, Transaction& transaction, Timestamp& time);
  // In place of `write_row`, for a row of the log or of a cascade.
  void write_counted(const Change& row, const Stamp& stamp, Transaction& transaction,
                     bool is_derived);
  void write_held(Transaction& transaction, bool is_last);
  void halt_unless_known(const Change& cascade, Transaction& transaction);

  [[nodiscard]] bool would_split_transaction() const;
  void mark_end(const Transaction& transaction, WallTime wall);
  void end_transaction();

  [[nodiscard]] CommitSchedule::Waiting waiting(Deadline now) const;
  [[nodiscard]] bool can_resolve() const;
  [[nodiscard]] bool has_unsettled_rows() const;
  void commit(Resolve resolve, bool may_lag = false);
  void commit_state(const CommitSchedule::Waiting& held, bool may_lag);
  void commit_if_whole(Resolve resolve);
  void commit_before_ddl();
  [[nodiscard]] bool would_withhold_transactions() const;

  const FeedSetup& setup_;
  const SinkTraits& traits_;
  FeedEnd end_;
  Checkpoint& state_;
  Stream& stream_;
  SinkWriter writer_;
  ExclusionGuard guard_;
  NoticePolicy policy_;
  FeedClock clock_;
  CommitSchedule schedule_;
  Ticker ticker_;
  std::optional<HeldLog> held_;
  std::optional<ScanMerge> scans_;
  ScanQueue queue_;
  CascadeIndex index_;
  OriginCounter origins_{state_.index && state_.in_transaction ? state_.index->derived_rows : 0};

  std::string committed_record_;
  Timestamp committed_clock_;
  bool is_at_boundary_;
  bool is_of_events_ = setup_.options.transform.asks_for_events();
  bool has_progress_ = false;
  bool has_started_ = false;  // The first commit writes no output, so it shows nothing of the sink.
  bool may_be_lagging_ = false;
  bool has_cascaded_ = false;  // In this transaction.
  // Where this transaction begins, while only a part of one cascade's rows has been written.
  std::optional<FileCoordinate> inside_cascade_;
  std::optional<FileCoordinate> holding_row_;  // The same, until the row in `origins_` is written.
  bool must_reopen_stream_ = false;
  std::uint64_t bytes_at_boundary_ = 0;
  // Where this transaction begins, if rows of earlier ones are uncommitted.
  std::optional<FileCoordinate> after_uncommitted_;
  std::optional<FileCoordinate> commit_before_;
  Deadline busy_until_;
  Deadline lag_until_;
  SinkWriter::Count reported_;
  std::string position_text_;
  std::string position_before_;  // Of the change at hand.
  std::string last_warning_;
};

}  // namespace tailrace
