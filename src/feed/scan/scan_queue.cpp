#include "feed/scan/scan_queue.h"

#include "base/log.h"
#include "feed/cascade/scan_order.h"

namespace tailrace {

ScanQueue::ScanQueue(const FeedSetup& setup, Checkpoint& state, Stream& stream,
                     std::optional<ScanMerge>& merge, Selector& selector,
                     std::function<void()> commit)
    : keeps_tables_{setup.options.sink.keeps_tables},
      filter_{setup.stream_filter()},
      state_{state},
      stream_{stream},
      merge_{merge},
      selector_{selector},
      commit_{std::move(commit)} {}

const TableScan* ScanQueue::find(const TableName& table) {
  if (insertions_ != state_.scans.insertions()) {
    insertions_ = state_.scans.insertions();
    numbers_.clear();
    for (const auto& [number, scan] : state_.scans) numbers_[scan.table] = number;
  }
  const auto number = numbers_.find(table);
  if (number == numbers_.end() || !state_.scans.contains(number->second)) return nullptr;
  return &state_.scans.at(number->second);
}

void ScanQueue::schedule(TableScan scan) {
  if (merge_) merge_->start_over();
  checked_.clear();
  state_.schedule(std::move(scan));
}

void ScanQueue::make_repair(const TableName& table) {
  if (find(table) != nullptr)
    state_.scans.edit(numbers_.at(table)).purpose = TableScan::Purpose::repair;
}

void ScanQueue::end_index_scans(const std::function<bool(const TableName&)>& is_chosen) {
  std::map<TableName, std::optional<TableName>> ended;
  for (const auto& [number, scan] : state_.scans) {
    if (!scan.delivers() && !scan.owes_end && is_chosen(scan.table)) ended[scan.table];
  }
  if (!ended.empty()) move_scans(ended);
}

bool ScanQueue::takes_rows(const TableSchema& schema) {
  if (!schema.key.empty() && !keeps_tables_) return true;
  const TableScan* scan = find(schema.name);
  return scan == nullptr || !scan->delivers() || (!schema.key.empty() && scan->takes_rows());
}

std::vector<TableName> ScanQueue::rescan_below(const CascadePath& path) {
  std::vector<TableName> tables;
  const CascadeGraph::Step step = CascadeGraph::step_of(*path.link, path.is_delete);
  if (state_.scans.empty() || !checked_.insert(step).second) return tables;
  for (TableScan& scan :
       rescans_after(step, *path.graph, filter_, std::bind_front(&ScanQueue::find, this))) {
    log::info("{} will be copied anew{}, as a cascade has come through rows that are not there yet",
              scan.table.text(), scan.is_snapshot ? ", in one snapshot" : "");
    tables.push_back(scan.table);
    schedule(std::move(scan));
  }
  return tables;
}

std::vector<TableName> ScanQueue::tables() const {
  std::vector<TableName> names;
  for (const auto& [name, topic] : state_.topics) {
    if (!topic.owner.table.empty() && filter_.watches(topic.owner)) names.push_back(topic.owner);
  }
  return names;
}

FeedControl::Scan ScanQueue::scan_of(const TableName& table) {
  const TableScan* scan = find(table);
  if (scan == nullptr) return Scan::none;
  if (scan->purpose == TableScan::Purpose::fill && !scan->owes_end) return Scan::none;
  if (!scan->delivers()) return Scan::in_chunks;
  if (scan->begun) return scan->is_snapshot ? Scan::in_snapshot : Scan::in_chunks;
  return scan->is_rescan ? Scan::rescan_queued : Scan::first_queued;
}

void ScanQueue::move_scans(const std::map<TableName, std::optional<TableName>>& names) {
  std::map<std::uint64_t, TableScan> moved;
  for (const auto& [number, scan] : state_.scans) {
    if (names.contains(scan.table)) moved[number] = scan;
  }
  if (merge_ && !moved.empty()) merge_->start_over();
  for (auto& [number, scan] : moved) {
    state_.scans.erase(number);
    const std::optional<TableName>& name = names.at(scan.table);
    if (!name) continue;
    scan.table = *name;
    state_.scans.edit(number) = std::move(scan);
  }
  state_.awaits_full_rescan &= !state_.scans.empty();
}

void ScanQueue::note_cascade(const Cascade& cascade) {
  if (merge_) merge_->note(cascade);
}

}  // namespace tailrace
