// Which scans the index needs, and what it makes of their rows.
#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/scan_order.h"

namespace tailrace {

std::optional<TableScan> CascadeIndex::scan_for(const TableName& table) const {
  const IndexedTable* found = find(table);
  if (found == nullptr || !found->needs_scan()) return std::nullopt;
  const bool sends = found->must_compare && is_watched(table);
  // In chunks, each table of a cycle would bring the others into doubt again.
  return TableScan{
      .table = table,
      .is_snapshot = found->must_compare && graph_ && !cycle_of(table, *graph_).empty(),
      .purpose = sends ? TableScan::Purpose::repair : TableScan::Purpose::fill};
}

void CascadeIndex::require_scan(const TableName& table) {
  const IndexedTable* found = find(table);
  if (found == nullptr || !found->needs_scan()) return;
  if (const TableScan* queued = scans_.find(table)) {
    if (queued->purpose == TableScan::Purpose::fill && found->must_compare && is_watched(table))
      scans_.make_repair(table);
  } else if (is_live() && !state_.index.value().given_up.contains(table)) {
    scans_.schedule(scan_for(table).value());
  } else if (found->must_compare) {
    drop(table);  // Nothing will mend it, so the feed must pause.
  }
}

// Consumers then keep nothing that the index has not seen.
bool CascadeIndex::is_replaced_by(const TableScan& scan) const {
  return scan.delivers() && !scan.begun &&
         (scan.is_rescan || setup_.options.sink.keeps_tables || !has_sent_rows(state_, scan.table));
}

void CascadeIndex::begin_scan(const TableScan& scan) {
  if (state_.index && scan.delivers()) state_.index->given_up.erase(scan.table);
  if (to_doubt_.erase(scan.table) != 0) doubt(scan.table);
  has_unsynced_scan_ |= has(scan.table);
  edit(scan.table, [&](IndexedTable& table) {
    table.scans_begun += scan.delivers() ? 1 : 0;
    table.scan_covers = table.scan_is_clean = true;
    if (is_replaced_by(scan)) table.cover();
  });
}

void CascadeIndex::begin_chunk(const TableScan& scan, std::uint64_t doubts) {
  is_chunk_in_doubt_ = doubts != doubts_of(scan.table);
  if (is_chunk_in_doubt_) edit(scan.table, [](IndexedTable& table) { table.must_compare = true; });
}

void CascadeIndex::begin_snapshot(const TableScan& scan) {
  is_chunk_in_doubt_ = false;
  edit(scan.table, [&](IndexedTable& table) {
    table.scan_covers = table.scan_is_clean = true;
    // Rows without a key are counted anew.
    if (table.key.empty() && std::exchange(table.has_current_rows, false)) ++table.generation;
  });
}

void CascadeIndex::foresee(const TableScan& scan, const Change& row) {
  std::optional<TableRows>& rows = plan_for_row(row.schema).rows;
  if (!rows || row.schema->key.empty()) return;
  const IndexedTable& table = rows->table();
  IndexedRow* const old = table.must_compare ? rows->find(row.after) : nullptr;
  if (old != nullptr && !rows->are_equal(old->values, row.after, old->unknown)) {
    old->mark.is_unsent = true;
    rows->put(old->values, old->mark, old->unknown);
  } else if (old == nullptr && (scan.delivers() || (table.must_compare && table.is_covering))) {
    rows->put(row.after, {.generation = is_chunk_in_doubt_ ? 0 : table.generation,
                          .is_unsent = table.must_compare});
  }
}

void CascadeIndex::foresee_end(const TableScan& scan) {
  Plan* const plan = may_find_gone(scan.table) ? plan_of(scan.table) : nullptr;
  if (plan == nullptr) return;
  TableRows& rows = plan->rows.value();
  const IndexedTable& table = rows.table();
  if (table.key.empty() || !table.scan_covers || !table.scan_is_clean) return;
  rows.for_each([&](const RowMark& mark) { return mark.generation != table.generation; },
                [&](IndexedRow& row) {
                  row.mark.is_unsent = true;
                  rows.put(row.values, row.mark, row.unknown);
                });
}

const Change* CascadeIndex::take(const TableScan& scan, const Change& row) {
  std::optional<TableRows>& rows = plan_for_row(row.schema).rows;
  const Change* const if_same = scan.delivers() ? &row : nullptr;
  if (!rows) return if_same;
  has_unsynced_scan_ = true;
  const IndexedTable& table = rows->table();
  const Change* const if_new = table.must_compare && table.is_covering ? &row : if_same;
  RowMark mark{.generation = is_chunk_in_doubt_ ? 0 : table.generation};
  const IndexedRow* old = table.must_compare || table.key.empty() ? rows->find(row.after) : nullptr;
  if (old == nullptr) {
    rows->put(row.after, mark);
    return if_new;
  }
  if (table.key.empty()) {
    const bool is_first = old->mark.generation != table.generation;
    const std::uint64_t unseen = old->mark.unseen + (is_first ? old->mark.count : 0);
    mark.count += is_first ? 0 : old->mark.count;
    mark.unseen = unseen - std::min<std::uint64_t>(unseen, 1);
    rows->put(row.after, mark);
    return unseen == 0 ? if_new : if_same;
  }

  // A cascade may have changed the values that are unknown.
  const bool is_same = rows->are_equal(old->values, row.after, old->unknown) &&
                       (old->unknown.empty() || old->mark.generation == table.generation);
  rows->update(old->values, row.after, mark);
  // Consumers sweep what has not come since the scan began, such as a row that it missed because
  // cascades had moved it away for a while.
  const bool is_owed = old->mark.is_unsent || (scan.owes_end && old->mark.is_before_scan);
  if (is_same) return is_owed ? &row : if_same;
  // After `foresee` the mark need not mean that consumers have other values.
  if (old->mark.is_unsent && !setup_.options.sink.may_repeat) return &row;
  if (!old->unknown.empty() && setup_.options.shows_old_rows()) return &row;
  difference_ = {Change::Kind::update, row.schema, old->values, row.after};
  return &difference_;
}

bool CascadeIndex::may_find_gone(const TableName& table) const {
  const IndexedTable* found = find(table);
  return found != nullptr && (found->must_compare || found->key.empty());
}

std::optional<TableScan> CascadeIndex::end_scan(const TableScan& scan, const Send& send) {
  const IndexedTable* const table = find(scan.table);
  if (table == nullptr) return std::nullopt;
  has_unsynced_scan_ = true;
  Plan* const plan = plan_of(scan.table);
  if (!has(scan.table)) return std::nullopt;
  const bool is_done = table->scan_covers && table->scan_is_clean;
  if (is_done && may_find_gone(scan.table) && plan != nullptr) {
    TableRows& rows = plan->rows.value();
    const auto gone_of = [&](const RowMark& mark) {
      return mark.unseen + (mark.generation != table->generation ? mark.count : 0);
    };
    // A scan of a table without a key replaces what consumers have.
    const bool sends = !table->key.empty() || !scan.delivers();
    rows.for_each(gone_of, [&](IndexedRow& row) {
      const SchemaPtr schema = schema_for_delete(*plan, row);
      for (std::uint64_t left = sends ? gone_of(row.mark) : 0; left != 0; --left)
        send({.kind = Change::Kind::remove,
              .schema = schema ? schema : rows.schema(),
              .before = row.values});
      row.mark.unseen = 0;
      row.mark.generation == table->generation ? rows.put(row.values, row.mark)
                                               : rows.erase(row.values);
    });
  }
  edit(scan.table, [&](IndexedTable& scanned) {
    if (!scanned.scan_covers) return;
    scanned.cover();
    scanned.lacks_values = false;
    // Rows that were moved while it was read may be missing.
    scanned.must_compare = !is_done;
    scanned.is_whole |= is_done;
    scanned.was_whole |= is_done;
  });
  std::optional<TableScan> next = scan_for(scan.table);
  if (next && !scan.delivers() && table->scan_covers) next->is_snapshot = true;
  return next;
}

}  // namespace tailrace
