// How the index follows rows and doubts.
#include "feed/cascade/index/cascade_index.h"

#include <algorithm>

#include "base/log.h"

namespace tailrace {

void start_index(Checkpoint& state, const FeedSetup& setup) {
  if (!state.index && state.source && setup.derives_cascades()) state.index.emplace();
}

TableFilter read_filter(const FeedSetup& setup, const Checkpoint& state) {
  TableFilter filter = setup.stream_filter();
  if (!state.index) return filter;
  const auto& [tables, columns] = state.index->reads;
  filter.middle_tables = tables;
  filter.judged_columns.insert(columns.begin(), columns.end());
  return filter;
}

CascadeIndex::CascadeIndex(const FeedSetup& setup, std::uint64_t epoch, Checkpoint& state,
                           Stream& stream, ScanQueue& scans, Selector& selector)
    : setup_{setup},
      epoch_{epoch},
      state_{state},
      stream_{stream},
      scans_{scans},
      selector_{selector},
      is_on_{state.index && setup.derives_cascades()},
      has_resumed_inside_{state.in_transaction} {
  if (!state.index) return;
  const bool has_gap = std::exchange(state.index->has_gap, false);
  if (!state.index->files.empty()) open();
  if (!is_on_) scans.end_index_scans([](const TableName&) { return true; });
  if (!store_) return;
  store_->tables.erase_if([&](const TableName& table, auto&) {
    return !is_on_ || (!is_watched(table) && !is_middle(table));
  });
  if (has_gap) doubt_all();
  for (const auto& [number, scan] : state.scans) {
    if (scan.is_rescan && !scan.begun) to_doubt_.insert(scan.table);
  }
  // Readers may have seen what the log has yet to bring again, so that must come out the same.
  if (setup.options.sink.may_repeat) return;
  for (const TableName& table : std::exchange(to_doubt_, {})) doubt(table);
}

const IndexedTable* CascadeIndex::find(const TableName& table) const {
  if (!store_) return nullptr;
  const auto found = store_->tables.find(table);
  return found == store_->tables.end() ? nullptr : &found->second;
}

bool CascadeIndex::is_live() {
  if (!is_live_) is_live_ = setup_.source->now().has_value();
  return *is_live_;
}

std::vector<TableName> CascadeIndex::lost_doubts() {
  std::vector<TableName> lost;
  if (!is_on_ || has_followed_keys_) return lost;
  std::erase_if(state_.index.value().doubted, [&](const TableName& table) {
    if (has(table)) return false;
    const TableScan* scan = scans_.find(table);
    if (!is_watched(table) || (scan != nullptr && scan->is_rescan && !scan->begun)) return true;
    lost.push_back(table);
    return false;
  });
  return lost;
}

// A table is written again only if it has changed.
void CascadeIndex::edit(const TableName& table, const std::function<void(IndexedTable&)>& change) {
  const IndexedTable* old = find(table);
  if (old == nullptr) return;
  IndexedTable edited = *old;
  change(edited);
  if (edited == *old) return;
  if (edited.is_lost) return drop(table);
  if (edited.must_compare && is_watched(table)) {
    state_.index.value().doubted.insert(table);
  } else {
    state_.index.value().doubted.erase(table);
  }
  const bool has_new_layout =
      edited.slots != old->slots ||
      !std::ranges::equal(edited.links, old->links, {}, &IndexedTable::Link::space,
                          &IndexedTable::Link::space);
  store_->tables.edit(table) = std::move(edited);
  exact_steps_.clear();
  if (has_new_layout) forget_plans(table);
}

void CascadeIndex::drop(const TableName& table) {
  if (store_) store_->tables.erase(table);
  forget_plans(table);
}

void CascadeIndex::forget_plans(const TableName& table) {
  plans_.forget(table);
  exact_steps_.clear();
  unsettled_.insert(table);
  has_followed_keys_ = false;
}

CascadeIndex::Plan& CascadeIndex::plan_of(const SchemaPtr& schema) {
  return plans_.get(schema, [&] {
    Plan plan;
    fit(*schema);
    const IndexedTable* table = find(schema->name);
    if (table == nullptr) return plan;
    schemas_[schema->name] = schema;
    plan.rows.emplace(*store_, *table, schema, selector_.dialect());
    if (!is_watched(schema->name)) return plan;
    plan.judged = selector_.judged_columns(*schema);
    plan.in_delete =
        setup_.options.shows_old_rows() ? selector_.read_columns(*schema) : plan.judged;
    return plan;
  });
}

CascadeIndex::Plan& CascadeIndex::plan_for_row(const SchemaPtr& schema) {
  Plan& plan = plan_of(schema);
  if (!std::exchange(plan.has_seen_rows, true)) {
    empty_tables_.erase(schema->name);
    new_columns_.erase(schema->name);
  }
  return plan;
}

SchemaPtr CascadeIndex::schema_of(const TableName& table) {
  const auto known = schemas_.find(table);
  return known != schemas_.end() ? known->second : stream_.schema_of(table);
}

CascadeIndex::Plan* CascadeIndex::plan_of(const TableName& table) {
  const SchemaPtr schema = has(table) ? schema_of(table) : nullptr;
  Plan* const plan = schema ? &plan_of(schema) : nullptr;
  return plan != nullptr && plan->rows ? plan : nullptr;
}

void CascadeIndex::follow(const Change& row, const TransactionInfo& transaction) {
  std::optional<TableRows>& rows = plan_for_row(row.schema).rows;
  if (!rows) return;
  if (row.kind == Change::Kind::remove) return rows->remove(row.before);
  const auto committed = std::chrono::floor<std::chrono::seconds>(transaction.commit_time);
  const RowMark mark{.generation = rows->table().generation,
                     .committed = static_cast<std::uint64_t>(committed.time_since_epoch().count()),
                     .is_unchecked = row.is_unchecked};
  if (row.kind == Change::Kind::insert) return rows->add(row.after, mark);
  if (rows->table().needs_scan() || !rows->are_equal(row.before, row.after))
    rows->update(row.before, row.after, mark);
  // A scan under a held log has left this row to the log, which comes only after the scan's end.
  if (!setup_.options.routing.key_column.empty() && !row.schema->key.empty())
    rows->put(row.after, mark);
}

void CascadeIndex::follow(const Notice& notice) {
  if (notice.is_ddl()) return follow_ddl(notice);
  empty_tables_.clear();
  new_columns_.clear();
  doubt_all(notice.table);
  // What has changed its rows unseen may have cascaded too.
  if (!notice.table || !graph_) return;
  for (const TableName& table : graph_->below(*notice.table)) doubt(table);
}

bool CascadeIndex::source_logs_cascades() {
  if (!source_logs_cascades_) source_logs_cascades_ = setup_.source->logs_cascades();
  return *source_logs_cascades_ && !state_.index.value().has_met_cascade;
}

void CascadeIndex::resume(Transaction& transaction) {
  if (!is_on_ || !source_logs_cascades()) return;
  transaction.show_earlier(
      [&](const Change& row) { std::ignore = logged_deletes_.is_repeat(row); });
}

bool CascadeIndex::is_delete_after_cascade(const Change& row) const {
  return row.kind == Change::Kind::remove && !row.is_half_of_update &&
         (has_resumed_inside_ || cascaded_.contains(row.schema->name));
}

bool CascadeIndex::is_repeat(const Change& row) {
  if (source_logs_cascades_ == true && source_logs_cascades())
    return logged_deletes_.is_repeat(row);
  // A multi-table DELETE may log a row as it was before a SET NULL. Without a key, only a scan can
  // tell which row has gone.
  if (row.kind == Change::Kind::remove && row.schema->key.empty()) {
    std::optional<TableRows>& heap = plan_of(row.schema).rows;
    if (heap && heap->table().is_whole && heap->find(row.before) == nullptr) {
      doubt(row.schema->name);
      return true;
    }
  }
  if (!is_delete_after_cascade(row)) return false;
  std::optional<TableRows>& rows = plan_of(row.schema).rows;
  return rows && rows->table().is_covering && rows->find(row.before) == nullptr;
}

const Change& CascadeIndex::as_held(const Change& row) {
  if (!is_delete_after_cascade(row) || row.schema->key.empty()) return row;
  std::optional<TableRows>& rows = plan_of(row.schema).rows;
  const IndexedRow* held = rows && !rows->table().needs_scan() ? rows->find(row.before) : nullptr;
  if (held == nullptr) return row;
  corrected_before_.assign(row.before.begin(), row.before.end());
  for (std::size_t i = 0; i < corrected_before_.size(); ++i) {
    if (rows->keeps(i) && !held->unknown.contains(i) && held->values[i].is_null())
      corrected_before_[i] = {};
  }
  corrected_ = row;
  corrected_.before = corrected_before_;
  return corrected_;
}

void CascadeIndex::catch_up(const Change& row, const Send& send) {
  using enum Change::Kind;
  Plan& plan = plan_for_row(row.schema);
  if (!plan.rows || !plan.rows->table().must_compare) return;
  TableRows& rows = *plan.rows;
  const bool has_key = !row.schema->key.empty();
  const IndexedRow* held = rows.find(row.kind == insert ? row.after : row.before);
  if (held != nullptr && !has_key) return;
  const bool can_tell =
      held != nullptr && std::ranges::none_of(held->unknown, [&](std::size_t column) {
        return plan.in_delete.contains(column);
      });
  if (row.kind == insert) {
    if (!can_tell) return;
    send({.kind = remove, .schema = row.schema, .before = held->values});
    return rows.erase(held->values);
  }
  // Before the index's first scan has brought a row, consumers may lack it, or have it from before.
  const TableScan* const scan = scans_.find(row.schema->name);
  const bool is_due = has_key && scan != nullptr && scan->delivers() && !rows.table().was_whole;
  if (held == nullptr ? rows.table().is_covering && !is_due : held->mark.is_unsent) {
    send({.kind = insert, .schema = row.schema, .after = row.before});
  } else if (can_tell && !rows.are_equal(held->values, row.before, held->unknown)) {
    send({update, row.schema, held->values, row.before});
  } else {
    return;
  }
  rows.put(row.before, {.generation = rows.table().generation});
}

void CascadeIndex::doubt(const TableName& table) {
  ++doubts_[table];
  edit(table, [](IndexedTable& doubted) {
    if (std::exchange(doubted.has_current_rows, false)) ++doubted.generation;
    doubted.must_compare |= doubted.has_rows();
    doubted.is_whole = doubted.scan_is_clean = false;
  });
  require_scan(table);
}

void CascadeIndex::doubt_all(const std::optional<TableName>& scope) {
  if (!store_) return;
  for (const auto& [name, table] : store_->tables) {
    if (!scope || name.is_within(*scope)) doubt(name);
  }
}

void CascadeIndex::sync() {
  has_unsynced_scan_ = false;
  renamed_.clear();  // From here on, merges may drop their rows.
  if (store_ && state_.index) store_->sync();
}

void CascadeIndex::release() {
  if (store_) store_->release();
}

}  // namespace tailrace
