#include "change/cascade_graph.h"

#include <algorithm>
#include <utility>

#include "change/table_filter.h"

namespace tailrace {
namespace {

bool may_overlap(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return a.empty() || b.empty() ||
         std::ranges::find_first_of(a, b, {}, fold_case, fold_case) != a.end();
}

}  // namespace

void CascadeGraph::add(const TableName& child, ForeignKey key) {
  keys_[child].push_back(key);
  std::vector<Link>& links = children_[key.parent];
  const auto later =
      std::ranges::upper_bound(links, key.name, {}, [](const Link& link) { return link.key.name; });
  links.insert(later, {child, std::move(key)});
}

std::span<const CascadeGraph::Link> CascadeGraph::children_of(const TableName& parent) const {
  const auto found = children_.find(parent);
  return found == children_.end() ? std::span<const Link>{} : found->second;
}

std::vector<CascadeGraph::Step> CascadeGraph::steps_from(
    const TableName& table, bool is_delete, const std::vector<std::string>& columns) const {
  std::vector<Step> steps;
  for (const Link& link : children_of(table)) {
    const ForeignKey::Rule rule = is_delete ? link.key.on_delete : link.key.on_update;
    if (rule != ForeignKey::Rule::none &&
        (is_delete || may_overlap(columns, link.key.parent_columns))) {
      steps.push_back(step_of(link, is_delete));
    }
  }
  return steps;
}

// SET NULL goes on down as an update.
std::set<CascadeGraph::Step> CascadeGraph::reach(std::vector<Step> first) const {
  std::set<Step> reached;
  while (!first.empty()) {
    const Step step = first.back();
    first.pop_back();
    if (!reached.insert(step).second) continue;
    std::ranges::copy(steps_from(step.link->child, step.deletes, step.link->key.columns),
                      std::back_inserter(first));
  }
  return reached;
}

std::set<TableName> CascadeGraph::below(const TableName& table, bool is_delete,
                                        const std::vector<std::string>& columns) const {
  std::set<TableName> tables;
  for (const Step& step : reach(steps_from(table, is_delete, columns)))
    tables.insert(step.link->child);
  return tables;
}

std::set<TableName> CascadeGraph::below(const TableName& table) const {
  std::set<TableName> tables = below(table, true, {});
  tables.merge(below(table, false, {}));
  return tables;
}

std::set<TableName> CascadeGraph::above(const TableName& table) const {
  std::set<TableName> tables;
  for (std::vector<TableName> left{table}; !left.empty();) {
    const auto keys = keys_.find(left.back());
    left.pop_back();
    if (keys == keys_.end()) continue;
    for (const ForeignKey& key : keys->second) {
      if (key.acts() && tables.insert(key.parent).second) left.push_back(key.parent);
    }
  }
  return tables;
}

// A NULL hides its row from another key on that column, and changes what the row's children match.
bool CascadeGraph::commutes(Step step) const {
  return std::ranges::all_of(reach({step}), [&](Step each) {
    const std::vector<std::string>& columns = each.link->key.columns;
    const auto shares_column = [&](const ForeignKey& key) {
      return may_overlap(columns, key.columns);
    };
    const std::vector<ForeignKey>& keys = keys_.at(each.link->child);
    const auto clears = [&](const ForeignKey& key) {
      return key.on_delete == ForeignKey::Rule::set_null && shares_column(key);
    };
    if (std::ranges::count_if(keys, shares_column) > 1 && std::ranges::any_of(keys, clears))
      return false;
    return each.deletes || below(each).empty();
  });
}

}  // namespace tailrace
