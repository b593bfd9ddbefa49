// How far the index can follow a cascade, and what comes into doubt beyond that.
#include <algorithm>

#include "feed/cascade/index/cascade_index.h"

namespace tailrace {

const IndexedTable::Link* CascadeIndex::link_of(CascadeGraph::Step step) const {
  const IndexedTable* table = find(step.link->child);
  if (table == nullptr || (!step.deletes && !table->keeps_rows)) return nullptr;
  const IndexedTable::Link* link = table->link_on(step.link->key.columns);
  return link != nullptr && link->is_known ? link : nullptr;
}

bool CascadeIndex::is_exact(const Notice& cascade) {
  if (cascade.path.graph != exact_graph_) exact_steps_.clear();
  exact_graph_ = cascade.path.graph;
  return cascade.path.link != nullptr && !cascade.where.empty() &&
         exact_steps_.contains(CascadeGraph::step_of(*cascade.path.link, cascade.path.is_delete));
}

std::vector<TableName> CascadeIndex::unknown_below(const Notice& cascade) {
  if (is_exact(cascade)) return {};
  if (!std::exchange(state_.index.value().has_met_cascade, true)) has_followed_keys_ = false;
  const CascadePath& path = cascade.path;
  const TableName& table = cascade.table.value();
  std::set<TableName> unknown;
  // A table further down needs nothing of its own, if the walk can come to it.
  if (!path.graph || (path.unwatched && !(has(table) && find(table)->is_covering)))
    unknown.insert(table);
  if (path.link != nullptr) {
    // Scans would never end if every change to the parent were to call for one.
    const bool is_hidden = hidden_table_of(cascade).has_value();
    for (const CascadeGraph::Step step :
         path.graph->reach({CascadeGraph::step_of(*path.link, path.is_delete)})) {
      const TableName& child = step.link->child;
      // Without a link, a repair finds the changes among the rows that consumers hold.
      if (is_hidden || plan_of(child) == nullptr ||
          (link_of(step) == nullptr && !find(child)->is_covering))
        unknown.insert(child);
    }
  }
  std::erase_if(unknown, [&](const TableName& each) { return !is_watched(each); });
  return {unknown.begin(), unknown.end()};
}

// Rule 3. False if there is nothing to walk.
bool CascadeIndex::prepare_walk(const Notice& cascade) {
  if (is_exact(cascade)) return true;
  const CascadePath& path = cascade.path;
  if (path.link == nullptr) {
    if (!path.graph || path.unwatched) doubt(cascade.table.value());
    return false;
  }
  const CascadeGraph::Step first = CascadeGraph::step_of(*path.link, path.is_delete);
  const std::set<CascadeGraph::Step> steps = path.graph->reach({first});
  const bool is_blind = cascade.where.empty() || std::ranges::any_of(steps, [](auto step) {
                          return step.link->key.columns.empty();
                        });
  std::set<TableName> doubted;
  // A table that one step brings into doubt is no longer whole for the others.
  for (std::size_t count = SIZE_MAX; count != doubted.size();) {
    count = doubted.size();
    for (const CascadeGraph::Step step : steps) {
      const TableName& child = step.link->child;
      if (is_blind || plan_of(child) == nullptr || link_of(step) == nullptr) doubted.insert(child);
      if (doubted.contains(child) || !find(child)->is_whole) doubted.merge(path.graph->below(step));
    }
  }
  std::erase_if(doubted, [&](const TableName& table) { return !has(table); });
  for (const TableName& table : doubted) doubt(table);
  if (doubted.empty() && !is_blind) exact_steps_.insert(first);
  return !is_blind;
}

}  // namespace tailrace
