#pragma once

#include <functional>
#include <map>
#include <optional>

#include "feed/feed_setup.h"
#include "feed/scan/scan_merge.h"

namespace tailrace {

// A checkpoint's scans, as the pump and its sink look them up and change them.
class ScanQueue final : public FeedControl {
 public:
  // All of these outlive it. `merge` has a value while it works on the scans.
  ScanQueue(const FeedSetup& setup, Checkpoint& state, Stream& stream,
            std::optional<ScanMerge>& merge, Selector& selector, std::function<void()> commit);

  // As Checkpoint::schedule.
  void schedule(TableScan scan);
  [[nodiscard]] const TableScan* find(const TableName& table);
  // The table's scan, which was to fill the index, may now send rows.
  void make_repair(const TableName& table);
  // Ends the scans of these tables that are only for the index.
  void end_index_scans(const std::function<bool(const TableName&)>& is_chosen);
  // Whether logged rows go to the sink now. If not, the table's scan will bring them.
  [[nodiscard]] bool takes_rows(const TableSchema& schema);
  // Before a cascade is applied: see feed/cascade/scan_order.h. Returns the tables.
  [[nodiscard]] std::vector<TableName> rescan_below(const CascadePath& path);
  // Scans may begin from here on.
  void end_transaction() { checked_.clear(); }

  [[nodiscard]] std::vector<TableName> tables() const override;
  bool has_later_ddl(const TableName& table) override { return stream_.has_later_ddl(table); }
  std::shared_ptr<const CascadeGraph> cascade_graph() override { return stream_.cascade_graph(); }
  std::string predicate_sql(const TableName& table) override {
    return selector_.predicate_sql(table);
  }
  Scan scan_of(const TableName& table) override;
  void copy_anew(const TableName& table) override { schedule({.table = table, .is_rescan = true}); }
  void copy_in_snapshot(const TableName& table) override {
    schedule({.table = table, .is_rescan = true, .is_snapshot = true});
  }
  void move_scans(const std::map<TableName, std::optional<TableName>>& names) override;
  void note_cascade(const Cascade& cascade) override;
  void commit() override { commit_(); }

 private:
  bool keeps_tables_;
  TableFilter filter_;
  Checkpoint& state_;
  Stream& stream_;
  std::optional<ScanMerge>& merge_;
  Selector& selector_;
  std::function<void()> commit_;

  std::map<TableName, std::uint64_t> numbers_;  // Of the scans, and of some that have ended.
  std::uint64_t insertions_ = 0;                // When that was made.
  std::set<CascadeGraph::Step> checked_;        // By `rescan_below`, since the scans last changed.
};

}  // namespace tailrace
