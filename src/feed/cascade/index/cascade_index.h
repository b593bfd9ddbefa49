#pragma once

#include <map>
#include <memory>

#include "change/schema_cache.h"
#include "feed/cascade/index/table_rows.h"
#include "feed/cascade/logged_deletes.h"
#include "feed/feed_setup.h"
#include "feed/scan/scan_queue.h"

// The log leaves out the rows that a cascade changes, and the source no longer has them. So a feed
// keeps the rows of each table that a key can change, as its consumers have them, and walks the
// cascade there. Why that is right:
//
//   1. The checkpoint names the index's files, which never change. So the two agree after a crash.
//   2. Every row that goes out goes into the index. Until that holds for all that consumers have,
//      a key's link is not `known`, and a cascade by that key pauses the feed.
//   3. A cascade is exact if each table that it passes through is `whole`. If one is not, as during
//      its scan, all rows of the tables below come into doubt. No cascade touches a row in doubt.
//   4. A scan takes its rows out of doubt, unless one has come since their chunk was ordered, and
//      sends those that differ. At its end, the rows that are still in doubt have gone, and their
//      deletes are sent.
//   5. A scan leaves its table whole only if no doubt has come since it began. Otherwise a repair
//      follows. Scans go parents first, so doubts end from the top down. Where they may not, as in
//      a table that is below itself, the repair reads one snapshot.
//
// So in a whole index each cascade comes out in its parent's transaction; and otherwise before the
// next `resolved`.
namespace tailrace {

// Used from the feed's thread. After any call throws, the checkpoint must not be stored.
class CascadeIndex {
 public:
  // The row is valid for the call.
  using Send = std::function<void(const Change&)>;
  // For a row whose message cannot be made. If it returns, the row is left out.
  using Refuse = std::function<void(const SchemaPtr&, const Error&)>;

  // All of these outlive it. It does nothing unless `state` has an index.
  CascadeIndex(const FeedSetup& setup, std::uint64_t epoch, Checkpoint& state, Stream& stream,
               ScanQueue& scans, Selector& selector);

  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] bool has_tables() const { return store_ && !store_->tables.empty(); }
  [[nodiscard]] bool has(const TableName& table) const { return find(table) != nullptr; }
  // Watched tables whose doubts were lost with their index, and that no rescan will make up for.
  [[nodiscard]] std::vector<TableName> lost_doubts();
  // Whether the stream gives the table's changes for the index alone.
  [[nodiscard]] bool is_middle(const TableName& table) const {
    return state_.index && state_.index->reads.middle_tables.contains(table);
  }

  // Between transactions: brings the index in line with the foreign keys, and queues the scans that
  // it needs. False if the stream must be opened anew, to read other things.
  [[nodiscard]] bool follow_keys();

  // Each change of the log, once it counts as delivered.
  void follow(const Change& row, const TransactionInfo& transaction);
  void follow(const Notice& notice);
  // Whether the log has a delete of a row that a cascade has just taken, as MySQL's multi-table
  // DELETE does.
  [[nodiscard]] bool is_repeat(const Change& row);
  // The same statement may log a row's delete as it was before a SET NULL. This gives the change
  // with the row that consumers hold, valid until the next call.
  [[nodiscard]] const Change& as_held(const Change& row);
  // For those two, before a transaction that an earlier run has left in its middle.
  void resume(Transaction& transaction);
  // Before a logged change of a row in doubt: sends what cascades did to it unseen, which the
  // change's old row shows. So that old row is the one that consumers hold.
  void catch_up(const Change& row, const Send& send);

  // The watched tables for which this cascade's rows cannot be found, now or by a scan.
  [[nodiscard]] std::vector<TableName> unknown_below(const Notice& cascade);
  [[nodiscard]] bool is_due_to_ddl(const TableName& table) const {
    return has(table) && find(table)->is_due_to_ddl;
  }
  // Sends the rows that it can find, and brings the rest into doubt.
  void derive(const Change& cascade, const Send& send, const Refuse& refuse);

  // The rest is for scans.
  void begin_scan(const TableScan& scan);
  // How often the table has come into doubt.
  [[nodiscard]] std::uint64_t doubts_of(const TableName& table) { return doubts_[table]; }
  // Either comes just before its rows. `doubts` are those from when the chunk was ordered.
  void begin_chunk(const TableScan& scan, std::uint64_t doubts);
  void begin_snapshot(const TableScan& scan);
  // For a sink that shows rows before their commit: notes a row that is about to be sent, so that
  // the index has it after a crash too.
  void foresee(const TableScan& scan, const Change& row);
  void foresee_end(const TableScan& scan);  // Likewise for the deletes of `end_scan`.
  // A replay of the log from the last checkpoint would not find the index as it is now.
  [[nodiscard]] bool has_unsynced_scan() const { return has_unsynced_scan_; }
  // Returns what to send for a scanned row: the row itself, an update of it, or null.
  [[nodiscard]] const Change* take(const TableScan& scan, const Change& row);
  [[nodiscard]] bool may_find_gone(const TableName& table) const;
  // Sends the deletes of rows that have gone. Returns the scan that must follow, if any.
  [[nodiscard]] std::optional<TableScan> end_scan(const TableScan& scan, const Send& send);

  // Before the checkpoint is stored, and after.
  void sync();
  void release();

 private:
  class Walk;

  // What the keys need of one table.
  struct Wish {
    std::set<std::vector<std::string>> links;
    std::set<std::string> referenced;
    bool keeps_rows = false;

    friend bool operator==(const Wish&, const Wish&) = default;
  };

  struct Plan {
    std::optional<TableRows> rows;  // If the table is indexed.
    bool has_seen_rows = false;
    std::set<std::size_t> judged;     // Columns that decide whether a row is sent.
    std::set<std::size_t> in_delete;  // Columns that a delete's message depends on.
    // For each column, the generated ones that change with it.
    std::optional<std::multimap<std::size_t, std::size_t>> dependents;
    std::map<TableName, bool> has_redundant_rows;                // Of its parents.
    std::map<std::set<std::size_t>, SchemaPtr> partial_schemas;  // By the columns that they hide.
  };

  [[nodiscard]] const IndexedTable* find(const TableName& table) const;
  void edit(const TableName& table, const std::function<void(IndexedTable&)>& change);
  void drop(const TableName& table);
  void forget_plans(const TableName& table);
  [[nodiscard]] bool is_watched(const TableName& table) const {
    return setup_.filter.watches(table);
  }
  [[nodiscard]] Plan& plan_of(const SchemaPtr& schema);
  [[nodiscard]] Plan& plan_for_row(const SchemaPtr& schema);
  // Null unless the table is indexed, and its schema is known.
  [[nodiscard]] Plan* plan_of(const TableName& table);
  [[nodiscard]] SchemaPtr schema_of(const TableName& table);

  // For the message of that row's delete. Null if it cannot be made.
  [[nodiscard]] SchemaPtr schema_for_delete(Plan& plan, const IndexedRow& row) const;

  void doubt(const TableName& table);
  void doubt_all(const std::optional<TableName>& scope = {});
  [[nodiscard]] bool is_live();
  [[nodiscard]] bool source_logs_cascades();
  [[nodiscard]] bool is_delete_after_cascade(const Change& row) const;

  // In cascade_index_scans.cpp.
  void require_scan(const TableName& table);
  [[nodiscard]] std::optional<TableScan> scan_for(const TableName& table) const;
  [[nodiscard]] bool is_replaced_by(const TableScan& scan) const;

  // In cascade_index_keys.cpp.
  void open();
  [[nodiscard]] std::map<TableName, Wish> wishes();
  void renew_wishes();
  void grant(const TableName& name, const Wish& wish);
  [[nodiscard]] bool is_settled(const TableName& name, const Wish& wish) const;
  void add_link(const SchemaPtr& schema, const std::vector<std::string>& columns,
                std::optional<TableTraits>& traits);
  void retire_links(const TableName& name, const Wish& wish);
  void review_guesses(const TableName& name);
  void fit(const TableSchema& schema);
  [[nodiscard]] std::string new_value_of(const TableName& table, const std::string& column) const;
  std::size_t add_slot(IndexedTable& table, const TableSchema& schema, std::size_t column) const;
  [[nodiscard]] IndexState::Reads reads() const;

  // In cascade_index_ddl.cpp.
  void follow_ddl(const Notice& ddl);
  void follow_move(const Notice& ddl);
  void follow_columns(const Notice& ddl);

  // In cascade_index_reach.cpp.
  [[nodiscard]] const IndexedTable::Link* link_of(CascadeGraph::Step step) const;
  [[nodiscard]] bool is_exact(const Notice& cascade);
  [[nodiscard]] bool prepare_walk(const Notice& cascade);

  const FeedSetup& setup_;
  std::uint64_t epoch_;
  Checkpoint& state_;
  Stream& stream_;
  ScanQueue& scans_;
  Selector& selector_;
  bool is_on_;
  std::optional<bool> is_live_;
  std::optional<bool> source_logs_cascades_;
  std::unique_ptr<IndexStore> store_;  // Null until a table needs it.

  std::shared_ptr<const CascadeGraph> graph_;
  std::map<TableName, Wish> wished_;  // By that graph.
  std::set<TableName> unsettled_;     // They may have other than they wish. DDL costs only these.
  bool has_followed_keys_ = false;
  bool has_ever_followed_keys_ = false;
  SchemaCache<Plan> plans_;
  std::map<TableName, SchemaPtr> schemas_;
  // The first steps of cascades that meet only whole tables, and their graph.
  std::set<CascadeGraph::Step> exact_steps_;
  std::shared_ptr<const CascadeGraph> exact_graph_;
  std::set<TableName> cascaded_;  // Tables that this transaction's cascades have changed.
  std::map<TableName, std::uint64_t> doubts_;
  bool is_chunk_in_doubt_ = false;
  std::set<TableName> to_doubt_;  // When their rescans begin.
  bool has_unsynced_scan_ = false;
  bool has_resumed_inside_;  // A transaction, whose earlier cascades are unknown.

  // What DDL has shown of tables that have had no row since. It spares a scan, and need not last.
  std::set<TableName> empty_tables_;
  std::map<TableName, std::map<std::string, std::string>> new_columns_;  // With their one value.
  std::set<TableName> altered_;  // Their collations may have changed.
  // Within one statement: tables by the names that they have lost, and names that have been taken.
  std::map<TableName, std::pair<IndexedTable, SchemaPtr>> renamed_;
  std::set<TableName> arrived_;

  LoggedDeletes logged_deletes_;
  Change difference_;
  Change corrected_;
  std::vector<Value> corrected_before_;
};

// For a feed that is launched between transactions: gives it an index, if its options call for one.
void start_index(Checkpoint& state, const FeedSetup& setup);

// The feed's filter, and what its index reads besides.
[[nodiscard]] TableFilter read_filter(const FeedSetup& setup, const Checkpoint& state);

}  // namespace tailrace
