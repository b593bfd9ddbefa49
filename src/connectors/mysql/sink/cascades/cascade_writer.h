#pragma once

#include <set>

#include "connectors/mysql/sink/cascades/hidden_cascades.h"
#include "connectors/mysql/sink/cascades/target_store.h"
#include "connectors/mysql/sink/row_writer.h"
#include "feed/sink.h"

namespace tailrace::mysql {

// Repeats cascades on the target, in order with the rows of the tables that they reach. It holds a
// run of them back, so that many parents share a statement. Used from the feed's thread.
class CascadeWriter {
 public:
  // All of these outlive it.
  CascadeWriter(const Target& target, Connection& control, TargetTables& catalog, RowWriter& rows,
                FeedControl& feed, TableFilter watched)
      : target_{target},
        control_{control},
        catalog_{catalog},
        rows_{rows},
        feed_{feed},
        watched_{std::move(watched)} {}

  // `cascade` has its link and its values.
  void add(const Notice& cascade);
  // Before a row of the table is written.
  void before_row(const TableName& table) {
    if (reached_.contains(table)) flush();
  }
  // Hands over those that are held back.
  void flush();
  // As Sink::report_cascades.
  void report();
  // For a feed that goes on: its last run may have ended with hidden cascades to look for.
  void resume();
  // With nothing uncommitted. Returns when to call it again.
  [[nodiscard]] Deadline poll();
  // That table, or those of that database, may have changed on the target.
  void forget(const TableName& scope);

 private:
  // What may follow from one step.
  struct Reach {
    std::set<CascadeGraph::Step> steps;
    bool commutes = false;
  };

  [[nodiscard]] const std::shared_ptr<const CascadeTable>& known(const TableName& table);
  void hold(const Reach& reach);
  void rescan_if_tenants_change(const Notice& cascade, CascadeGraph::Step first,
                                const Reach& reach);
  void rescan_after_hidden(const std::function<void(const std::function<void(Connection&)>&)>& use);
  void copy_anew(const TableName& table, std::string_view why);
  [[nodiscard]] bool moves_keys(CascadeGraph::Step step) const;

  const Target& target_;
  Connection& control_;
  TargetTables& catalog_;
  RowWriter& rows_;
  FeedControl& feed_;
  TableFilter watched_;
  HiddenCascades hidden_{target_, catalog_, feed_, watched_};

  std::shared_ptr<const CascadeGraph> graph_;
  std::map<CascadeGraph::Step, Reach> reaches_;  // In that graph.
  CascadeTables known_;

  CascadeList held_;
  std::set<CascadeGraph::Step> held_steps_;
  CascadeTables reached_;  // By those that are held.

  // For the tables among them whose chunks are being read. The worker fills it.
  struct Applied {
    std::vector<std::shared_ptr<const CascadeGraph>> graphs;  // Its cascades point into them.
    std::vector<Cascade> cascades;
    std::size_t values = 0;
    std::set<TableName> overflowed;
  };
  std::set<TableName> scanned_;
  std::shared_ptr<Applied> applied_;
};

}  // namespace tailrace::mysql
