#pragma once

#include <map>

#include "change/change.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"
#include "feed/source.h"

namespace tailrace {

// Exclusions match by name, so a rename could expose excluded data. The guard follows what is
// excluded through DDL that renames it. It stops a feed at rows that look as if DDL had done so
// unseen, as during a gap. Its state is the checkpoint's `guarded`. A masked column counts as
// excluded here.
//
// Each `admit` throws a TableError of the kind `exposure`, and then changes nothing.
class ExclusionGuard {
 public:
  enum class AtRename {
    follow,
    // The state ends with the process. So stop where a later run would let the column out unawares.
    follow_for_now,
    stop,
  };

  // The first three outlive this.
  ExclusionGuard(Checkpoint& state, const TableFilter& filter, Source& source,
                 AtRename at_rename = AtRename::follow)
      : state_{state},
        guarded_{state.guarded},
        filter_{filter},
        source_{source},
        at_rename_{at_rename} {}

  // Notes today's columns of the tables that have excluded ones, unless they are known.
  void learn_tables();
  // After the exclusions have been altered: columns that they no longer match may be sent.
  void release_columns();

  // Before any row of that schema.
  void admit(const SchemaPtr& schema) {
    if (schema != last_ && (filter_.conceals_columns() || !guarded_.empty())) check(schema);
  }
  // Before a rescan's rows: the gap that it makes up for may have held any DDL.
  void admit_after_gap(const SchemaPtr& schema);
  // If it `is_filled`, the transaction goes on with the rows of a CREATE ... SELECT.
  void admit(const Notice& ddl, bool is_filled) const;
  // Once it has been delivered.
  void follow(const Notice& ddl);

  // Whether a cascade's `where` or `set` is from a column that is excluded under an earlier name.
  [[nodiscard]] bool has_excluded_values(const Notice& cascade) const;

 private:
  void check(const SchemaPtr& schema);
  [[nodiscard]] bool stops_at_loss_of(const TableName& table, const ColumnPattern& pattern) const;
  void require_still_masked(const TableName& old_name, const Notice& ddl) const;
  void require_no_copied_column(const TableSchema& schema) const;

  [[nodiscard]] std::string add_exclusion(const TableName& table, const NamePattern& column,
                                          bool is_there = true) const;
  [[nodiscard]] GuardedTable columns_of(const TableSchema& schema) const;
  void require_still_excluded(const TableSchema& schema, const GuardedTable& known) const;
  void require_patterns_match(const TableSchema& schema) const;
  void require_no_lookalike(const TableSchema& schema, bool may_be_copy) const;
  void require_covered(const TableName& old_name, const TableName& table) const;
  [[nodiscard]] bool has_column(const TableName& table, const std::string& column) const;

  Checkpoint& state_;
  TrackedMap<TableName, GuardedTable>& guarded_;
  const TableFilter& filter_;
  Source& source_;
  AtRename at_rename_;
  std::map<TableName, SchemaPtr> admitted_;
  SchemaPtr last_;
};

// For a feed that had the options `before`: throws if an exclusion that `filter` adds to them
// matches nothing. Also tells `filter` how the source compares names.
void check_new_exclusions(TableFilter& filter, const FeedOptions& before, Source& source);

}  // namespace tailrace
