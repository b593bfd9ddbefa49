#pragma once

#include "change/cascade_graph.h"
#include "change/table_filter.h"
#include "feed/checkpoint/checkpoint.h"

// A cascade is followed through the rows that the sink holds. So it gets lost in a table whose scan
// is unfinished, and leaves the tables below that one wrong. These rules rule that out:
//
//   1. Tables are scanned parents first, and a table takes no rows before its scan begins.
//   2. If a cascade passes through an unfinished table all the same, those below it that have rows
//      are scanned again, after it.
//   3. Tables that are below themselves have no such order. They are then read together in one
//      snapshot, and take no rows before it.
namespace tailrace {

// Rule 1. Scans keep their progress.
void sort_scans(Checkpoint& state, const CascadeGraph& graph);

// Rules 2 and 3: the scans that `step` calls for.
[[nodiscard]] std::vector<TableScan> rescans_after(
    CascadeGraph::Step step, const CascadeGraph& graph, const TableFilter& filter,
    const std::function<const TableScan*(const TableName&)>& scan_of);

// The other tables of a cycle with `table`.
[[nodiscard]] std::set<TableName> cycle_of(const TableName& table, const CascadeGraph& graph);

}  // namespace tailrace
