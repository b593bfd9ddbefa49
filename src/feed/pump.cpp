#include "feed/pump.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "feed/pause.h"

namespace tailrace {
namespace {

// How much is written between two looks at the time and at the request to stop.
constexpr std::uint64_t bytes_between_polls = 64 << 10;
constexpr std::uint64_t changes_between_polls = 1 << 16;  // A predicate may leave them all out.
// So that a quiet feed that is not durable notices that its reader has gone.
constexpr Duration reader_check_period = std::chrono::milliseconds{250};
constexpr Duration snapshot_check_period = std::chrono::milliseconds{5};
constexpr std::uint64_t no_limit = UINT64_MAX;

}  // namespace

Pump::Pump(const FeedSetup& setup, FeedEnd end, std::uint64_t epoch, Checkpoint& state,
           Stream& stream, Sink& sink)
    : setup_{setup},
      traits_{setup.options.sink},
      end_{std::move(end)},
      state_{state},
      stream_{stream},
      writer_{setup, epoch, sink, state},
      guard_{state, setup.filter, *setup.source,
             traits_.applies_ddl ? ExclusionGuard::AtRename::stop
             : setup.durable     ? ExclusionGuard::AtRename::follow
                                 : ExclusionGuard::AtRename::follow_for_now},
      policy_{setup.options, setup.filter, setup.durable, state.backfills},
      clock_{state, [this] { secure_clock(); }},
      schedule_{setup.options, setup.durable, setup_.runtime.now()},
      ticker_{setup, state.source ? schedule_.tick_period() : std::nullopt, end_.time},
      queue_{setup, state, stream, scans_, writer_.selector(), [this] { commit(Resolve::never); }},
      index_{setup, epoch, state, stream, queue_, writer_.selector()},
      committed_clock_{state.clock},
      is_at_boundary_{!stream.position().is_inside_transaction()} {
  guard_.learn_tables();
  for (const TableName& table : writer_.selector().take_changed_tables()) rescan_selected(table);
  if (is_at_boundary_ || !setup.options.routing.transaction_markers) {
    state.open_transaction.reset();
  } else if (!state.open_transaction) {
    state.open_transaction = OpenTransaction{.is_partial = true};
  }
}

void Pump::start_sink() {
  writer_.use_sink([&](Sink& sink) { sink.start(queue_); });
}

Pump::Outcome Pump::run(bool may_hold_log, std::optional<FileCoordinate> commit_before) {
  commit_before_ = std::move(commit_before);
  try {
    // The keys come first, as a held log cannot follow them.
    must_reopen_stream_ = is_at_boundary_ && !follow_keys();
    if (may_hold_log && is_at_boundary_ && !must_reopen_stream_ &&
        HeldLog::is_needed(setup_.options, state_, end_.time.has_value())) {
      held_.emplace(setup_.options, state_, stream_.checkpoint());
    }
    if (!must_reopen_stream_) pump();
  } catch (const Stopped&) {
    if (!would_split_transaction()) commit_if_whole(Resolve::if_new);
    throw;
  } catch (const Error&) {  // After anything else, the position may count a change not written.
    // No commit can be made now, so the next pump makes one just before this transaction.
    if (!inside_cascade_) inside_cascade_ = holding_row_;
    if (inside_cascade_ && inside_cascade_ != commit_before_ && !writer_.is_broken()) {
      commit_before_ = inside_cascade_;
      return Outcome::rewind;
    }
    if (!inside_cascade_ && would_withhold_transactions()) {
      commit_before_ = after_uncommitted_;
      return Outcome::rewind;
    }
    commit_if_whole(Resolve::if_due);
    throw;
  }
  commit(Resolve::if_new);
  if (!held_) return must_reopen_stream_ ? Outcome::rewind : Outcome::ended;
  return held_->is_given_up() ? Outcome::rewind_without_hold : Outcome::rewind;
}

// A sink that shows only whole transactions shows nothing of a commit inside one. So that a pause
// comes after all earlier ones, the next pump reads them again, and commits at their end.
bool Pump::would_withhold_transactions() const {
  return after_uncommitted_ && after_uncommitted_ != commit_before_ && !writer_.is_broken() &&
         stream_.position().is_inside_transaction();
}

void Pump::commit_if_whole(Resolve resolve) {
  if (!writer_.is_broken() && !inside_cascade_ && !holding_row_ &&
      !(scans_ && scans_->is_inside_chunk()))
    commit(resolve);
}

void Pump::pump() {
  using enum Stream::Step::State;
  const std::stop_callback wake_on_stop{setup_.stop, [&] { stream_.wake(); }};
  const PositionWaiters::Attachment attachment{*setup_.waiters, stream_};
  for (bool is_idle = false;;) {
    must_reopen_stream_ = is_at_boundary_ && !held_ && !follow_keys();
    if (must_reopen_stream_ || has_ended()) return;
    if (setup_.stop.stop_requested()) throw Stopped{};
    const Deadline now = setup_.runtime.now();
    Deadline wake = is_at_boundary_ ? between_transactions(now) : Deadline::max();
    if (has_ended()) return;
    const Deadline next_commit = schedule_.next_commit(waiting(now));
    if ((now >= next_commit && (is_idle || now >= busy_until_)) || writer_.wants_commit()) {
      const bool is_catching_up =
          traits_.commits_in_background && now < lag_until_ && (!is_idle || writer_.wants_commit());
      commit(Resolve::if_due, state_.is_scanning() || is_catching_up);
      wake = now;
    }

    // The loop blocks only after the sink has been told that the source is quiet.
    if (is_idle) wake = std::min(wake, writer_.poll());
    report(is_idle && !held_ && !(scans_ && scans_->holds_stream()));
    setup_.source->rest();
    if (!setup_.durable) wake = std::min(wake, now + reader_check_period);
    if (scans_ && scans_->holds_stream()) {
      setup_.runtime.sleep(snapshot_check_period, setup_.stop);
      is_idle = true;
      continue;
    }
    const Deadline deadline =
        is_idle ? std::min({wake, next_commit, now + std::chrono::hours{1}}) : Deadline{};
    if (held_) {
      is_idle = read_ahead(deadline);
      continue;
    }
    const Stream::Step step = stream_.advance(deadline);
    is_idle = step.state == idle;
    has_progress_ |= !is_idle;
    if (step.transaction != nullptr) deliver(*step.transaction);
    if (step.state != ended) continue;
    if (!end_.position || has_ended()) return;
    throw Error{fmt::format("{} ends at {}, before {}", setup_.source->name(),
                            stream_.position().text(), end_.position->text()),
                Fix{"add the later files, or give an earlier --until"}};
  }
}

bool Pump::read_ahead(Deadline deadline) try {
  const Stream::Step step = stream_.advance(deadline);
  for (bool is_first = true; step.transaction != nullptr; is_first = false) {
    const Change* change = held_->is_given_up() ? nullptr : step.transaction->next();
    if (change == nullptr) break;
    const bool replaces_row = !is_of_events_ || change->kind == Change::Kind::notice ||
                              change->kind == Change::Kind::insert || writer_.would_send(*change);
    held_->note(*change, replaces_row);
    scans_->note(*change, step.transaction->info(), is_first, replaces_row);
  }
  return step.state == Stream::Step::State::idle;
} catch (const TransientError&) {
  throw;
} catch (const Error&) {
  // A pause must be stored with the position of its cause.
  held_->give_up("the log cannot be read past a point during the scan");
  return false;
}

void Pump::report(bool is_idle) {
  FeedMonitor& monitor = *setup_.monitor;
  const SinkWriter::Count total = writer_.written();
  monitor.note_written(total.rows - reported_.rows, total.bytes - reported_.bytes);
  reported_ = total;
  if (has_unsettled_rows()) {
    monitor.note_behind();
  } else if (is_idle) {
    monitor.note_caught_up();
  }
}

// A replay must stamp the log's changes as readers have seen them, and above every scanned row. So
// if readers can see uncommitted output, a clock step that does not come from the log is committed
// at once.
void Pump::secure_clock() {
  if (traits_.may_repeat) commit(Resolve::never);
}

// Returns the time at which to call it again.
Deadline Pump::between_transactions(Deadline now) {
  if (held_) return step_scans(now);
  if (const std::optional<WallTime> time = ticker_.poll(stream_, now)) {
    pass_time(std::max(*time, state_.clock.wall + FeedClock::tick));
    secure_clock();
  }
  if (setup_.waiters->is_awaited()) {
    setup_.waiters->pass(stream_, [&] { commit(Resolve::if_due); });
  }
  return std::min(ticker_.next(), state_.scans.empty() ? Deadline::max() : step_scans(now));
}

Deadline Pump::step_scans(Deadline now) {
  if (!scans_)
    scans_.emplace(setup_, state_, stream_, writer_, guard_, clock_, index_,
                   held_ ? &*held_ : nullptr);
  const Deadline next = scans_->step(now);
  has_progress_ = true;
  setup_.monitor->note_scans(state_);
  if (state_.scans.empty()) {
    scans_.reset();
    if (held_ && !held_->must_rewind()) held_.reset();
    commit(Resolve::if_due);
  }
  return next;
}

bool Pump::waits_for_scans() const {
  return end_.may_be_passed ? !state_.scans.empty() : state_.is_scanning();
}

bool Pump::has_ended() const {
  if (held_) return held_->is_given_up() || state_.scans.empty();
  if (waits_for_scans()) return false;
  if (!state_.source) return true;
  if (end_.time && !state_.in_transaction && state_.clock.wall + FeedClock::tick >= *end_.time) {
    return true;
  }
  if (!end_.position || !stream_.has_reached(end_.position->coordinate)) return false;
  const Position here = stream_.position();
  return here.coordinate != end_.position->coordinate ||
         here.delivered.changes >= end_.position->delivered.changes;
}

void Pump::pass_time(WallTime time) {
  const bool is_bound = end_.time && !waits_for_scans();
  clock_.pass_time(is_bound ? std::min(time, *end_.time - FeedClock::tick) : time);
  has_progress_ = true;
}

// At the destination, DDL would wait for the locks of the sink's own open transaction.
void Pump::commit_before_ddl() {
  if (traits_.applies_ddl && (writer_.has_uncommitted() || may_be_lagging_)) commit(Resolve::never);
}

void Pump::deliver(Transaction& transaction) {
  if (!is_at_boundary_) index_.resume(transaction);
  if (transaction.info().has_ddl) commit_before_ddl();
  if (traits_.shows_whole_transactions && writer_.has_uncommitted() && is_at_boundary_)
    after_uncommitted_ = transaction.info().begin;
  // Readers may see this transaction before its commit, so a replay must derive the same rows.
  const bool needs_index = traits_.may_repeat && index_.has_unsynced_scan();
  if (is_at_boundary_ && (needs_index || transaction.info().begin == commit_before_))
    commit(Resolve::never);
  if (traits_.needs_position && index_.is_on()) position_text_ = stream_.position().text();
  const WallTime commit_time = transaction.info().commit_time;
  const WallTime wall = clock_.wall_for(commit_time);
  if (!writer_.has_uncommitted()) setup_.monitor->note_behind_since(wall);
  const bool is_too_late =
      end_.time && wall >= *end_.time && !state_.in_transaction && !waits_for_scans();
  const std::uint64_t limit = changes_before_end();
  bytes_at_boundary_ = writer_.written().bytes;
  if (setup_.options.routing.transaction_markers && !is_too_late && !state_.open_transaction)
    state_.open_transaction.emplace();
  while (const Change* change = transaction.next()) {
    if (is_too_late) {
      transaction.put_back();
      return pass_time(wall);
    }
    const std::uint64_t count = transaction.count();
    const Timestamp time = clock_.stamp_for(wall, count - 1);
    if (index_.is_on() && change->kind == Change::Kind::remove)
      change = writer_.use_sink([&](Sink&) { return &index_.as_held(*change); });
    deliver_change(*change, transaction, time);
    clock_.pass_change(time);
    is_at_boundary_ = false;
    if (count >= limit && !waits_for_scans()) return write_held(transaction, false);
    if (writer_.written().bytes - reported_.bytes >= bytes_between_polls ||
        count % changes_between_polls == 0) {
      poll_inside_transaction(transaction);
    }
  }
  write_held(transaction, true);
  if (state_.open_transaction) mark_end(transaction, wall);
  // A transaction with no watched change still moves the clock, unless its session set a false
  // time.
  if (!state_.in_transaction && ticker_.has_passed(commit_time) && !traits_.may_repeat) {
    pass_time(commit_time - FeedClock::tick);
  }
  end_transaction();
}

std::uint64_t Pump::changes_before_end() const {
  const bool ends_inside = end_.position && end_.position->delivered.changes != 0 &&
                           stream_.has_reached(end_.position->coordinate);
  return ends_inside ? end_.position->delivered.changes : no_limit;
}

void Pump::deliver_change(const Change& change, Transaction& transaction, Timestamp time) {
  if (traits_.needs_position)
    position_before_ = std::exchange(position_text_, stream_.position().text());
  const bool is_notice = change.kind == Change::Kind::notice;
  const bool is_middle = is_notice ? change.notice->table && index_.is_middle(*change.notice->table)
                                   : index_.is_middle(change.schema->name);
  if (!is_middle) guard(change, transaction);
  // An event that a query leaves out says nothing of its row, which the scan must then bring.
  if (scans_) scans_->note(change, transaction.info(), is_at_boundary_, !is_of_events_);
  if (index_.is_on()) {
    if (is_notice && change.notice->kind == Notice::Kind::cascade)
      return derive(change, transaction, time);
    if (writer_.use_sink([&](Sink&) { return index_.is_repeat(change); })) return;
    if (!is_notice && !is_middle) catch_up(change, transaction, time);
  }
  if (is_notice) write_held(transaction, false);
  if (is_middle) return index(change, transaction.info());
  const Stamp stamp{time, position_text_};
  write_or_halt(change, transaction, [&] {
    is_notice ? handle(change, transaction, stamp)
              : write_counted(change, stamp, transaction, false);
  });
  if (is_notice && change.notice->is_ddl()) pass_ddl(*change.notice, stamp);
  index(change, transaction.info());
  clock_.pass_change(time);
}

void Pump::write_row(const Change& row, const Stamp& stamp, const TransactionInfo& transaction) {
  if (!state_.scans.empty() && !queue_.takes_rows(*row.schema)) return;
  if (writer_.write(row, stamp) && scans_ && is_of_events_) scans_->note(row, transaction, false);
}

void Pump::poll_inside_transaction(Transaction& transaction) {
  report(false);
  if (setup_.stop.stop_requested() && !setup_.stop_at_boundary.stop_requested()) throw Stopped{};
  const Deadline now = setup_.runtime.now();
  if (!schedule_.is_overdue(waiting(now), now) && !writer_.wants_commit()) return;
  // After the last change, the commit is better made at the boundary.
  if (would_split_transaction() || !stream_.position().is_inside_transaction()) return;
  write_held(transaction, false);
  commit(Resolve::never);
}

bool Pump::would_split_transaction() const {
  return writer_.written().bytes - bytes_at_boundary_ < traits_.whole_transaction_bytes &&
         stream_.position().is_inside_transaction();
}

// The stream's position stays inside a transaction until its end has been read, so no checkpoint
// falls between the last change and the marker without the marker still to come.
void Pump::mark_end(const Transaction& transaction, WallTime wall) {
  OpenTransaction& open = state_.open_transaction.value();
  if (open.is_partial || !open.rows.empty()) {
    open.id = transaction.info().name();
    if (traits_.needs_position) position_text_ = stream_.position().text();
    const Timestamp time = clock_.stamp_for(wall, transaction.count());
    writer_.write_marker({time, position_text_});
    clock_.pass_change(time);
  }
  state_.open_transaction.reset();
}

void Pump::end_transaction() {
  if (has_cascaded_) queue_.end_transaction();
  if (std::exchange(has_cascaded_, false) && scans_)
    writer_.use_sink([](Sink& sink) { sink.report_cascades(); });
  origins_.end_transaction();
  state_.in_transaction = false;
  state_.skipped.clear();
  is_at_boundary_ = true;
}

}  // namespace tailrace
