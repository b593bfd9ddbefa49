#pragma once

#include <map>

#include "change/cascade_graph.h"
#include "connectors/mysql/sink/target_tables.h"
#include "feed/sink.h"

namespace tailrace::mysql {

// A cascade is followed through the tenant's rows alone. One that passes through another tenant's
// row on the source may reach a row of this tenant below it, unseen. Such a row has no parent of
// the tenant on the target, before the cascade and after it, so a later search finds it. Used from
// the feed's thread.
class HiddenCascades {
 public:
  // All of these outlive it.
  HiddenCascades(const Target& target, TargetTables& catalog, FeedControl& feed,
                 const TableFilter& watched)
      : target_{target}, catalog_{catalog}, feed_{feed}, watched_{watched} {}

  // A cascade has come to that table, and may have gone on from it.
  void doubt_children_of(const TableName& table, const CascadeGraph& graph);

  // Searches take a tenth of the time at most, unless one is awaited.
  [[nodiscard]] Deadline next_search() const;
  // The tables that have such rows, or lie below one that has. `use` runs its argument on a
  // connection that sees all rows so far, and waits for that.
  [[nodiscard]] std::set<TableName> search(
      const CascadeGraph& graph,
      const std::function<void(const std::function<void(Connection&)>&)>& use);
  // Tells the observer if no search is due. Only after the last one's tables have been queued.
  void report_if_done() const;

 private:
  [[nodiscard]] bool is_whole(const CascadeLink& link) const;

  const Target& target_;
  TargetTables& catalog_;
  FeedControl& feed_;
  const TableFilter& watched_;
  std::map<std::pair<TableName, std::vector<std::string>>, CascadeLink> doubted_;
  Deadline rests_until_;
};

}  // namespace tailrace::mysql
