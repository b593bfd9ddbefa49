#include "feed/cascade/scan_order.h"

#include <algorithm>

namespace tailrace {

// A table has more ancestors than each of its parents, if it counts as its own.
void sort_scans(Checkpoint& state, const CascadeGraph& graph) {
  std::multimap<std::size_t, TableScan> ranked;
  bool is_sorted = true;
  for (const auto& [number, scan] : state.scans) {
    std::set<TableName> ancestors = graph.above(scan.table);
    ancestors.insert(scan.table);
    is_sorted &= std::next(ranked.emplace(ancestors.size(), scan)) == ranked.end();
  }
  if (is_sorted) return;
  state.scans.erase_if([](auto, const TableScan&) { return true; });
  for (auto& [rank, scan] : ranked) state.add_scan(std::move(scan));
}

std::vector<TableScan> rescans_after(
    CascadeGraph::Step step, const CascadeGraph& graph, const TableFilter& filter,
    const std::function<const TableScan*(const TableName&)>& scan_of) {
  std::map<TableName, bool> wrong;  // And whether it is in a cycle.
  for (const CascadeGraph::Step middle : graph.reach({step})) {
    if (scan_of(middle.link->child) == nullptr) continue;
    for (const TableName& table : graph.below(middle)) {
      const TableScan* scan = scan_of(table);
      if (!filter.watches(table) || (scan != nullptr && !scan->takes_rows())) continue;
      wrong[table] |= graph.above(table).contains(table);
      for (const TableName& other : cycle_of(table, graph)) {
        if (filter.watches(other)) wrong[other] = true;
      }
    }
  }
  std::vector<TableScan> scans;
  for (const auto& [table, is_in_cycle] : wrong)
    scans.push_back({.table = table, .is_rescan = true, .is_snapshot = is_in_cycle});
  return scans;
}

std::set<TableName> cycle_of(const TableName& table, const CascadeGraph& graph) {
  std::set<TableName> cycle = graph.above(table);
  if (cycle.erase(table) == 0) return {};
  std::erase_if(cycle, [&](const TableName& other) { return !graph.above(other).contains(table); });
  return cycle;
}

}  // namespace tailrace
