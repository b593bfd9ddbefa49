// What a scan writes: its markers, its chunks' rows, and what the index finds gone.
#include "base/log.h"
#include "feed/cascade/index/cascade_index.h"
#include "feed/scan/scan_merge.h"

namespace tailrace {

bool ScanMerge::has_markers(const TableScan& scan) const {
  if (!scan.delivers()) return false;
  return setup_.options.scan_markers || (scan.is_rescan && setup_.options.sink.tells_gaps);
}

void ScanMerge::begin(std::uint64_t number) {
  const TableScan& scan = state_.scans.at(number);

  if (has_markers(scan))
    write_event({TableEvent::Kind::scan_begin, &scan.table, nullptr, scan.is_rescan});
  index_.begin_scan(scan);
  state_.scans.edit(number).begun = true;
  state_.awaits_full_rescan &= !scan.delivers();
  log::info("scanning {}{}", scan.table.text(),
            scan.delivers() ? "" : " for the index of cascades");
}

void ScanMerge::deliver(Window& window) {
  Chunk& chunk = *window.order->chunk;
  deliver(chunk, window, window.scan);
  for (std::size_t i = 0; i < chunk.companions.size(); ++i) {
    chunk.companions[i]->read_by = chunk.read_by;
    deliver(*chunk.companions[i], window, window.companions[i]);
  }
  is_inside_chunk_ = false;
}

void ScanMerge::deliver(Chunk& chunk, Window& window, std::uint64_t number) {
  const ChunkOrder& order = *window.order;
  const TableScan& scan = state_.scans.at(number);
  if (chunk.schema && scan.purpose != TableScan::Purpose::fill) {
    for_scan_of(scan.table, [&] {
      scan.is_rescan ? guard_.admit_after_gap(chunk.schema) : guard_.admit(chunk.schema);
    });
  }
  is_inside_chunk_ = true;
  order.request.is_snapshot ? index_.begin_snapshot(scan) : index_.begin_chunk(scan, window.doubts);
  if (chunk.schema) write_rows(chunk, window, scan);
  if (window.may_be_stale || window.cascaded.has_doubt()) {
    const Notice gap{Notice::Kind::cascade, scan.table};
    write_event({TableEvent::Kind::gap, &scan.table, &gap});
  }
  has_met_cascade_ = window.may_be_stale;
  state_.scans.edit(number).rows += chunk.rows;
  if (!order.request.is_snapshot) pace_.learn(order.request, chunk);
  progress_.add(scan, chunk.rows);
  if (order.next_cursor) {
    state_.scans.edit(number).cursor = *order.next_cursor;
  } else {
    finish_table(number, chunk.schema);
  }
}

void ScanMerge::write_rows(Chunk& chunk, Window& window, const TableScan& scan) {
  const bool is_indexed = index_.has(scan.table);
  const bool may_send = scan.purpose != TableScan::Purpose::fill && !index_.is_middle(scan.table);
  const auto is_newer_in_index = [&](const Change& row) {
    return !window.unsent.empty() && window.unsent.contains(*row.schema, row.after);
  };
  // The step of the clock commits these.
  if (is_indexed && may_send && setup_.options.sink.may_repeat) {
    for_each_row(chunk, window, [&](const Change& row) {
      if (!is_newer_in_index(row)) writer_.use_sink([&](Sink&) { index_.foresee(scan, row); });
    });
    chunk.rewind();
  }
  const std::string position = position_text();
  const Stamp stamp{
      may_send ? clock_.step(held_ != nullptr ? WallTime{} : chunk.read_by.time) : Timestamp{},
      position};
  for_each_row(chunk, window, [&](const Change& row) {
    const Change* sent = scan.delivers() ? &row : nullptr;
    if (is_indexed && !is_newer_in_index(row))
      sent = writer_.use_sink([&](Sink&) { return index_.take(scan, row); });
    if (sent != nullptr && may_send)
      sent == &row ? write_row(row, stamp) : write_difference(*sent, stamp);
  });
}

void ScanMerge::for_each_row(Chunk& chunk, Window& window,
                             const std::function<void(const Change&)>& use) {
  ChangedKeys& changed = window.changed;
  ChangedKeys* since_hold = held_ != nullptr ? held_->changed_in(chunk.schema->name) : nullptr;
  Change change{.schema = chunk.schema};
  for_scan_of(chunk.schema->name, [&] {
    changed.require_key_of(*chunk.schema);
    if (since_hold != nullptr) since_hold->require_key_of(*chunk.schema);
    while (std::optional<Row> row = chunk.next()) {
      if (!changed.empty() && changed.contains(*chunk.schema, *row)) continue;
      if (since_hold != nullptr && since_hold->contains(*chunk.schema, *row)) continue;
      if (!window.cascaded.empty()) row = window.cascaded.apply(*chunk.schema, *row);
      if (!row) continue;
      change.after = *row;
      use(change);
    }
  });
}

// To other programs' envelopes, a change without an origin is a scanned row.
void ScanMerge::write_difference(Change change, const Stamp& stamp) {
  const TransactionInfo transaction{.commit_time = stamp.updated.wall};
  const auto seconds = std::chrono::floor<std::chrono::seconds>(stamp.updated.wall);
  const RowOrigin origin{.transaction = &transaction,
                         .event = {.unix_seconds = seconds.time_since_epoch().count()},
                         .ends_transaction = true};
  if (setup_.options.sink.needs_origins) change.origin = &origin;
  write_row(change, stamp);
}

void ScanMerge::write_row(const Change& change, const Stamp& stamp) try {
  writer_.write(change, stamp, change.kind == Change::Kind::insert);
} catch (const RowRefused& refusal) {
  const std::string cause =
      fmt::format("in the scan of {}: {}", change.schema->name.text(), refusal.what());
  if (!state_.scans.begin()->second.skips_refused) {
    throw TableError{{Pause::Kind::refused_in_scan, change.schema->name, cause}, refusal.fix()};
  }
  log::warn("skipped: {}", cause);
}

void ScanMerge::finish_table(std::uint64_t number, const SchemaPtr& schema) {
  const TableScan& scan = state_.scans.at(number);
  const std::string position = position_text();
  const bool sends = !index_.is_middle(scan.table);
  if (sends && setup_.options.sink.may_repeat)
    writer_.use_sink([&](Sink&) { index_.foresee_end(scan); });
  // Its step may commit, which must not be in the middle of the deletes.
  const Stamp stamp{sends && index_.may_find_gone(scan.table) ? clock_.step() : Timestamp{},
                    position};
  std::optional<TableScan> next;
  for_scan_of(scan.table, [&] {
    next = index_.end_scan(scan, [&](const Change& gone) {
      if (sends) write_difference(gone, stamp);
    });
  });
  const bool owes_end = has_markers(scan) || scan.owes_end;
  if (next && next->purpose == TableScan::Purpose::repair) {
    next->owes_end = owes_end;
  } else if (owes_end) {
    write_event({.kind = TableEvent::Kind::scan_end, .table = &scan.table, .schema = schema});
  }
  if (next) following_.push_back(std::move(*next));
  log::show_status("");
  log::info("scanned {}: {} rows", scan.table.text(), scan.rows);
  state_.scans.erase(number);
}

void ScanMerge::write_event(TableEvent event) {
  const std::string position = position_text();
  event.stamp = {clock_.step(), position};
  for_scan_of(*event.table, [&] { writer_.write(event); });
}

void ScanMerge::for_scan_of(const TableName& table, const std::function<void()>& work) const {
  try {
    work();
  } catch (const TableError&) {
    throw;
  } catch (const Error&) {
    if (writer_.is_broken()) throw;
    rethrow_for_scan(table);
  }
}

std::string ScanMerge::position_text() const {
  if (!setup_.options.sink.needs_position || !state_.source) return "";
  return (held_ != nullptr ? held_->checkpoint().position : stream_.position()).text();
}

}  // namespace tailrace
