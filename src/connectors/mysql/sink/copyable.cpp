#include "connectors/mysql/sink/copyable.h"

#include <fmt/core.h>

#include "base/log.h"
#include "change/cascade_graph.h"
#include "feed/sink.h"

namespace tailrace::mysql {

std::vector<Error> missing_middle_tables(const std::vector<TableName>& tables,
                                         const CascadeGraph& graph) {
  const std::set<TableName> copied{tables.begin(), tables.end()};
  std::set<TableName> ancestors;
  for (const TableName& table : tables) ancestors.merge(graph.above(table));
  std::map<TableName, std::set<TableName>> reached;
  for (const TableName& parent : ancestors) {
    for (const bool is_delete : {false, true}) {
      for (const CascadeGraph::Step step : graph.steps_from(parent, is_delete, {})) {
        if (copied.contains(step.link->child) || is_shadow(step.link->child.table)) continue;
        for (const TableName& table : graph.below(step)) {
          if (copied.contains(table)) reached[step.link->child].insert(table);
        }
      }
    }
  }
  std::vector<Error> errors;
  for (const auto& [middle, below] : reached) {
    errors.emplace_back(
        fmt::format("cascades come to {} through {}, which is not copied, and the binlog leaves "
                    "out the rows that they change",
                    listed({below.begin(), below.end()}), middle.text()),
        Fix{"include " + middle.text()});
  }
  return errors;
}

void require_copyable(const NewFeed& feed, Stream& stream, TargetTables& catalog, bool is_query) {
  using Contents = TargetTables::Contents;
  std::vector<Error> blockers;
  for (const TableName& table : feed.tables) {
    std::vector<Error> found =
        catalog.inspect(table, feed.will_be_scanned ? Contents::empty : Contents::any).blockers;
    // The catalog shows a later table than the feed begins with, so its copy need not fit that.
    if (!found.empty() && stream.has_later_ddl(table)) {
      const bool has_rows = found.size() > catalog.inspect(table, Contents::any).blockers.size();
      if (has_rows) blockers.push_back(found.back());
      found = catalog.inspect(table, Contents::ours).blockers;
    }
    std::ranges::move(found, std::back_inserter(blockers));
  }
  if (const std::shared_ptr<const CascadeGraph> graph = stream.cascade_graph()) {
    catalog.derived().warn_of_cascades(*graph, feed.tables);
    for (Error& missing : missing_middle_tables(feed.tables, *graph)) {
      // A query has one table, so it can include no other.
      if (is_query) {
        log::warn("the feed will pause if one comes: {}", missing.what());
      } else {
        blockers.push_back(std::move(missing));
      }
    }
  }
  if (blockers.empty()) return;
  for (const Error& blocker : std::span{blockers}.subspan(1)) log::warn("{}", describe(blocker));
  throw Refused{blockers[0].what(), blockers[0].fix()};
}

}  // namespace tailrace::mysql
