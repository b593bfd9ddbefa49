#include "feed/scan/scan_merge.h"

#include <algorithm>
#include <utility>

#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/scan_order.h"

// A chunk is ordered at a coordinate P of the stream, and delivered at a later one, E.
//
//   1. Its SELECT sees all that was committed up to P: the scanner waits for `visible_to`.
//   2. It sees nothing past `read_by`, and E is not before that.
//   3. Keys that the log changed in (P, E] are left out of it.
//
// So a row that is delivered was the same from P to E, and for any other the log has already
// delivered the latest version. No key ever goes back. DDL or an unlogged change in (P, E] would
// break 3, so the chunk is then read again. Cascades may never stop coming. So a feed that sends
// gap events applies a cascade to the chunk where it can. After any other cascade it reads again
// only once, and then delivers the chunk with a gap event after it. A sink or an index that applies
// cascades reports the values that they met, and a chunk with one of those is read again.
//
// A table without a key is one chunk, a snapshot at a known coordinate S. The stream waits while
// it is read, and it is delivered exactly at S. The table's logged rows before S are in it, and so
// are not delivered.
//
// A table's `begin` marker precedes its first P. So each row that exists at its `end` marker has
// had a message in between, and a consumer may sweep the others.
namespace tailrace {
namespace {

bool may_concern(const Notice& notice, const TableName& table) {
  return !notice.table || notice.table->table.empty() || notice.table == table;
}

}  // namespace

ScanMerge::ScanMerge(const FeedSetup& setup, Checkpoint& state, Stream& stream, SinkWriter& writer,
                     ExclusionGuard& guard, FeedClock& clock, CascadeIndex& index, HeldLog* held)
    : setup_{setup},
      state_{state},
      stream_{stream},
      writer_{writer},
      guard_{guard},
      clock_{clock},
      index_{index},
      held_{held},
      pace_{setup.options, setup.runtime.now()},
      readers_{setup, read_filter(setup, state), [&stream] { stream.wake(); }} {}

void ScanMerge::note(const Change& change, const TransactionInfo& transaction, bool is_first,
                     bool replaces_row) {
  const bool is_notice = change.kind == Change::Kind::notice;
  if (transaction.two_phase && (!is_notice || change.notice->table))
    touched_by_xa_.insert(is_notice ? *change.notice->table : change.schema->name);
  if (!is_caught_up_) return;
  if (is_first) visible_to_ = transaction.end();

  for (Window& window : windows_) {
    if (window.order->request.is_snapshot) continue;
    const TableName& table = window.order->request.table;
    if (is_notice) {
      if (!may_concern(*change.notice, table)) continue;
      const bool is_cascade = change.notice->kind == Notice::Kind::cascade;
      const OnGap answer = setup_.options.on_cascade;
      if (is_cascade && (answer == OnGap::skip || delivers_cascades())) continue;
      const bool sends_gap = is_cascade && (answer == OnGap::gap || !setup_.durable);
      if (sends_gap && !window.may_be_stale && window.cascaded.add(*change.notice)) continue;
      if (!sends_gap || !has_met_cascade_) {
        has_met_cascade_ |= sends_gap;
        return start_over();
      }
      window.may_be_stale = true;
    } else if (change.schema->name == table && (replaces_row || index_.has(table))) {
      ChangedKeys& keys = replaces_row ? window.changed : window.unsent;
      keys.add(change.schema, change.keyed_row());
      if (keys.is_full()) return start_over();
    }
  }
}

void ScanMerge::note(const Cascade& cascade) {
  for (Window& window : windows_) {
    const ChunkRequest& request = window.order->request;
    if (request.is_snapshot || request.table != cascade.table()) continue;
    if (cascade.where.empty() || !window.cascaded.add(cascade)) return start_over();
  }
}

void ScanMerge::start_over() {
  windows_.clear();
  pace_.slow_down();
  // A stream that is still catching up keeps its goal, or frequent DDL could put that off for ever.
  if (is_caught_up_) catch_up_to_.reset();
  is_caught_up_ = false;
}

// A stream that is far behind would only fill the windows with keys.
bool ScanMerge::has_caught_up() {
  if (is_caught_up_ || !state_.source) return true;
  if (!catch_up_to_) catch_up_to_ = setup_.source->now().value().log_end;
  if (!stream_.has_reached(*catch_up_to_)) return false;
  visible_to_ = catch_up_to_;
  return is_caught_up_ = true;
}

Deadline ScanMerge::step(Deadline now) {
  readers_.check();
  is_holding_ = false;
  if (!has_caught_up()) return Deadline::max();
  if (delivers_cascades()) follow_graph();

  const Deadline next_order = order_chunks(now);
  if (windows_.empty()) return next_order;
  const ChunkOrder& order = *windows_.front().order;
  const bool is_read = order.is_read;
  if (is_read && order.chunk->needs_snapshot && held_ != nullptr) {
    held_->give_up(order.request.table.text() + " has no key");
    return now;
  }
  if (is_read && order.chunk->needs_snapshot) {
    // After a snapshot has failed, the stream gets its turn.
    order.request.is_snapshot ? start_over() : order_snapshot(windows_.front().scan);
    return now;
  }
  if (!is_read || !stream_.has_reached(order.chunk->read_by.log_end)) {
    is_holding_ = order.request.is_snapshot && !is_read;
    return next_order;
  }
  if (order.chunk->schema && windows_.front().cascaded.may_have_changed(*order.chunk)) {
    start_over();
    return now;
  }
  deliver(windows_.front());
  windows_.pop_front();
  // The tables below must wait for these too.
  if (!following_.empty()) windows_.clear();
  for (TableScan& scan : std::exchange(following_, {})) state_.add_scan(std::move(scan));
  return now;
}

bool ScanMerge::delivers_cascades() const {
  return index_.is_on() ||
         (setup_.options.on_cascade == OnGap::deliver && setup_.options.sink.applies_ddl);
}

// A cascade may pass through a row that is not sent, or change it so that it is.
std::vector<ScanCondition> ScanMerge::conditions_of(const TableName& table) const {
  if (index_.has(table) || index_.is_middle(table)) return {};
  return writer_.selector().scan_conditions(table);
}

// Sorting renumbers the scans, so it waits until no chunk is on order.
void ScanMerge::follow_graph() {
  std::shared_ptr<const CascadeGraph> graph = stream_.cascade_graph();
  if (graph != graph_) sorted_at_.reset();
  graph_ = std::move(graph);
  if (!graph_ || !windows_.empty() || sorted_at_ == state_.scans.insertions()) return;
  sort_scans(state_, *graph_);
  sorted_at_ = state_.scans.insertions();
}

// A table begins only once those that cascade into it are whole.
bool ScanMerge::must_wait(const TableScan& scan) const {
  if (windows_.empty() || scan.takes_rows()) return false;
  if (scan.is_snapshot) return true;
  if (!graph_) return false;
  const std::set<TableName> ancestors = graph_->above(scan.table);
  return std::ranges::any_of(windows_, [&](const Window& window) {
    return ancestors.contains(window.order->request.table);
  });
}

// Unless it returns true, the scans may have changed, and no chunk is on order.
bool ScanMerge::prepare(std::uint64_t number) {
  const TableScan scan = state_.scans.at(number);
  if (scan.begun) return true;
  bool is_ready = false;
  for_scan_of(scan.table, [&] {
    is_ready = !scan.delivers() || writer_.use_sink([&](Sink& sink) {
      return sink.prepare_scan(scan.table, scan.is_rescan);
    });
  });
  is_ready ? begin(number) : start_over();
  return is_ready;
}

Deadline ScanMerge::order_chunks(Deadline now) {
  // One more than there are readers, so that none waits while a chunk is being written.
  while (windows_.size() <= setup_.options.scan_parallelism) {
    auto next = state_.scans.begin();
    const std::string* cursor = nullptr;
    if (!windows_.empty()) {
      const ChunkOrder& last = *windows_.back().order;
      if (!last.is_planned || last.request.is_snapshot) break;
      next = state_.scans.lower_bound(windows_.back().scan + (last.next_cursor ? 0 : 1));
      if (last.next_cursor) cursor = &*last.next_cursor;
    }
    if (next == state_.scans.end()) break;
    if (now < pace_.next()) return pace_.next();

    const auto& [number, scan] = *next;
    if (must_wait(scan)) break;
    if (!prepare(number)) return now;
    if (scan.is_snapshot) {
      order_snapshot(number);
      return now;
    }
    windows_.push_back({readers_.order({.table = scan.table,
                                        .cursor = cursor != nullptr ? *cursor : scan.cursor,
                                        .rows = pace_.take(scan.table, now),
                                        .visible_to = visible_to_,
                                        .after_two_phase = touched_by_xa_.contains(scan.table),
                                        .conditions = conditions_of(scan.table)}),
                        number, index_.doubts_of(scan.table)});
  }
  return Deadline::max();
}

void ScanMerge::order_snapshot(std::uint64_t number) {
  windows_.clear();
  const TableScan& scan = state_.scans.at(number);
  // Rows without a key cannot replace earlier ones, so consumers must be told to let those go.
  if (scan.delivers() && !has_markers(scan) && has_sent_rows(state_, scan.table)) {
    state_.scans.edit(number).is_rescan = true;
    begin(number);
  }
  ChunkRequest request{.table = scan.table,
                       .after_two_phase = touched_by_xa_.contains(scan.table),
                       .is_snapshot = true,
                       .conditions = conditions_of(scan.table)};
  std::vector<std::uint64_t> companions;
  if (graph_) {
    const std::set<TableName> cycle = cycle_of(scan.table, *graph_);
    for (const auto& [other, each] : state_.scans) {
      if (!scan.is_snapshot || !each.is_snapshot || !cycle.contains(each.table)) continue;
      companions.push_back(other);
      request.companions.push_back(each.table);
      request.after_two_phase |= touched_by_xa_.contains(each.table);
    }
    std::ranges::copy(graph_->above(scan.table), std::back_inserter(request.ancestors));
  }
  if (!std::ranges::all_of(companions, std::bind_front(&ScanMerge::prepare, this))) return;
  request.visible_to = visible_to_;
  windows_.push_back({.order = readers_.order(request), .scan = number, .companions = companions});
  is_holding_ = true;
}

}  // namespace tailrace
