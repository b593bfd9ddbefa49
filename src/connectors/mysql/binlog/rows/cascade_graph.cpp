#include "connectors/mysql/binlog/rows/cascade_graph.h"

#include <algorithm>
#include <utility>

#include "change/table_filter.h"

namespace tailrace::mysql::binlog {
namespace {

bool may_overlap(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return a.empty() || b.empty() ||
         std::ranges::find_first_of(a, b, {}, fold_case, fold_case) != a.end();
}

}  // namespace

void CascadeGraph::add(const TableName& child, ForeignKey key) {
  std::vector<Link>& links = children_[key.parent];
  const auto later =
      std::ranges::upper_bound(links, key.name, {}, [](const Link& link) { return link.key.name; });
  links.insert(later, {child, std::move(key)});
}

std::span<const CascadeGraph::Link> CascadeGraph::children_of(const TableName& parent) const {
  const auto found = children_.find(parent);
  return found == children_.end() ? std::span<const Link>{} : found->second;
}

std::set<TableName> CascadeGraph::below(const TableName& table, bool is_delete,
                                        const std::vector<std::string>& columns) const {
  struct Visit {
    const TableName* table;
    bool is_delete;
    const std::vector<std::string>* columns;
  };
  std::set<TableName> reached;
  std::set<std::pair<const Link*, bool>> followed;
  for (std::vector<Visit> left{{&table, is_delete, &columns}}; !left.empty();) {
    const Visit parent = left.back();
    left.pop_back();
    for (const Link& link : children_of(*parent.table)) {
      const ForeignKey::Rule rule = parent.is_delete ? link.key.on_delete : link.key.on_update;
      if (rule == ForeignKey::Rule::none) continue;
      if (!parent.is_delete && !may_overlap(*parent.columns, link.key.parent_columns)) continue;
      if (!followed.emplace(&link, parent.is_delete).second) continue;
      reached.insert(link.child);
      // SET NULL goes on down as an update.
      const bool deletes = parent.is_delete && rule == ForeignKey::Rule::cascade;
      left.push_back({&link.child, deletes, &link.key.columns});
    }
  }
  return reached;
}

}  // namespace tailrace::mysql::binlog
