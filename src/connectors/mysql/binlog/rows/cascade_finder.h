#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/arena.h"
#include "connectors/mysql/binlog/events/rows_event.h"
#include "connectors/mysql/binlog/group_records.h"
#include "connectors/mysql/binlog/rows/foreign_keys.h"
#include "connectors/mysql/binlog/rows/layout_cache.h"

namespace tailrace::mysql::binlog {

// Finds the deletes and updates that InnoDB may have cascaded into watched tables without logging
// that, and adds a record for each table that they may have reached. Where a parent's rows cannot
// be read, any of them may have.
class CascadeFinder {
 public:
  // `options` has `foreign_keys`, and outlives this.
  explicit CascadeFinder(const ReadOptions& options);

  // `coordinate` is where the next group begins, and lasts until that ends.
  void begin(const FileCoordinate& coordinate) { coordinate_ = &coordinate; }
  // For an event that may cascade, before its own record. Returns true if it needs none: a row's
  // cascade may have changed the event's later rows, so each was recorded apart, after
  // `begin_rows`.
  [[nodiscard]] bool read_rows(Bytes description, std::uint64_t table_id, const Event& event,
                               GroupRecords& records, const std::function<void()>& begin_rows);

  // The next two are for the end of a statement that had such an event. They cover tables whose
  // keys are unknown, by the hints that each server gives.

  // MariaDB maps the tables that a statement could cascade into. This table got no rows.
  void read_idle_map(Bytes description, GroupRecords& records);
  // MySQL says only that a key references one of the statement's tables.
  void read_referenced(const std::vector<Bytes>& descriptions, bool has_deletes,
                       GroupRecords& records);

  void forget(const TableName& table) { layouts_.forget(table); }
  void forget_all() { layouts_.clear(); }

 private:
  using Notices = std::vector<std::shared_ptr<CascadeNotice>>;

  // One rule of one key.
  struct Step {
    const CascadeGraph::Link* link = nullptr;
    bool is_delete = false;
    std::shared_ptr<CascadeNotice> direct;  // Null if the child is not watched.
    Notices below;
    std::vector<std::size_t> slots;  // Of the parent's columns. Empty if they are not found.
    bool has_fired = false;          // In this event.
  };

  struct Plan {
    std::vector<Step> steps;
    bool has_update_steps = false;
    bool may_be_versioned = false;
    bool splits_rows = false;
    SchemaPtr schema;  // For which the slots and the decoder were made.
    std::optional<RowDecoder> decoder;
  };

  Plan& plan_for(Bytes description, const TableName& parent, const LogFormat& format);
  void add_steps(Plan& plan, const TableName& parent, bool is_delete) const;
  void fit(Plan& plan, const TableLayout& layout) const;
  void read_images(Plan& plan, const RowsKind& kind, Bytes body,
                   const std::function<void(Bytes images)>& use);
  void fire_steps(Plan& plan, bool is_update, GroupRecords& records);
  void fire(Step& step, GroupRecords& records);
  void add_doubt(const TableName& table, bool is_delete, GroupRecords& records);

  const ReadOptions& options_;
  ReadOptions parent_options_;  // Parents are read whole, whatever the reader excludes.
  LayoutCache layouts_{parent_options_};
  const FileCoordinate* coordinate_ = nullptr;

  std::shared_ptr<const CascadeGraph> graph_;
  std::map<std::string, Plan, std::less<>> plans_;  // By their table maps.

  std::vector<Value> before_;
  std::vector<Value> after_;
  std::vector<ColumnValue> where_;
  std::vector<ColumnValue> set_;
  // Made at first need, as most readers have no parents.
  std::optional<Arena> event_arena_;
  std::optional<Arena> row_arena_;
};

}  // namespace tailrace::mysql::binlog
