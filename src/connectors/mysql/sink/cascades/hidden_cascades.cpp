#include "connectors/mysql/sink/cascades/hidden_cascades.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::mysql {
namespace {

// A bare name in the subquery is the parent's.
std::string orphans_sql(const Renames& renames, const CascadeLink& link, Connection& connection,
                        const std::string& of_child, const std::string& of_parent) {
  const TableName parent = renames.of(link.key.parent);
  std::vector<std::string> referenced = link.key.parent_columns;
  if (referenced.empty()) {
    const TableDefinition definition = read_table(connection, parent).definition;
    for (const std::size_t index : definition.key)
      referenced.push_back(definition.columns[index].column.name);
  }
  std::string present = "TRUE";
  std::string equal = "TRUE";
  for (std::size_t i = 0; i < std::min(referenced.size(), link.key.columns.size()); ++i) {
    const std::string column = "child." + quote_name(link.key.columns[i]);
    present += " AND " + column + " IS NOT NULL";
    equal += " AND parent." + quote_name(referenced[i]) + " = " + column;
  }
  return fmt::format(
      "SELECT 1 FROM {} child WHERE {} AND NOT EXISTS (SELECT 1 FROM {} parent WHERE {}) LIMIT 1",
      quote_name(renames.of(link.child)), within(of_child, present), quote_name(parent),
      within(of_parent, equal));
}

}  // namespace

void HiddenCascades::doubt_children_of(const TableName& table, const CascadeGraph& graph) {
  if (!watched_.watches(table) || !target_.shares(table)) return;
  for (const CascadeLink& link : graph.children_of(table)) {
    if (watched_.watches(link.child)) doubted_.try_emplace({link.child, link.key.columns}, link);
  }
  auto none = SinkObserver::Search::none;
  if (target_.observer != nullptr && !doubted_.empty())
    target_.observer->search.compare_exchange_strong(none, SinkObserver::Search::due);
}

void HiddenCascades::report_if_done() const {
  if (target_.observer != nullptr && doubted_.empty())
    target_.observer->search = SinkObserver::Search::none;
}

bool HiddenCascades::is_whole(const CascadeLink& link) const {
  return feed_.scan_of(link.child) == FeedControl::Scan::none &&
         feed_.scan_of(link.key.parent) == FeedControl::Scan::none;
}

Deadline HiddenCascades::next_search() const {
  const bool has_work =
      std::ranges::any_of(doubted_, [&](const auto& entry) { return is_whole(entry.second); });
  if (!has_work) return Deadline::max();
  const bool is_awaited =
      target_.observer != nullptr && target_.observer->search == SinkObserver::Search::awaited;
  return is_awaited ? Deadline{} : rests_until_;
}

std::set<TableName> HiddenCascades::search(
    const CascadeGraph& graph,
    const std::function<void(const std::function<void(Connection&)>&)>& use) {
  const Deadline began = Steady::now();
  std::set<TableName> tables;
  for (auto entry = doubted_.begin(); entry != doubted_.end();) {
    if (!is_whole(entry->second)) {
      ++entry;
      continue;
    }
    const CascadeLink link = std::move(entry->second);
    entry = doubted_.erase(entry);
    // The worker may outlive a call that is stopped.
    const auto has_orphans = std::make_shared<bool>(true);
    use([renames = target_.renames, link, has_orphans, of_child = catalog_.predicate_of(link.child),
         of_parent = catalog_.predicate_of(link.key.parent)](Connection& connection) {
      try {
        *has_orphans =
            !connection.query(orphans_sql(renames, link, connection, of_child, of_parent)).empty();
      } catch (const SqlError&) {  // NOLINT(bugprone-empty-catch): DDL came between, so it may.
      }
    });
    if (!*has_orphans) continue;
    tables.insert(link.child);
    tables.merge(graph.below(link.child));
  }
  std::erase_if(tables, [&](const TableName& table) { return !watched_.watches(table); });
  rests_until_ = Steady::now() + 9 * (Steady::now() - began);
  return tables;
}

}  // namespace tailrace::mysql
