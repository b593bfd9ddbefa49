#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "change/table_schema.h"

namespace tailrace {

// In lower case, `É` as well as `E`, as the servers fold names. Bytes that are not UTF-8 stay.
[[nodiscard]] std::string fold_case(std::string_view name);

// One part of a dotted name. A bare `*` matches any run of characters; in quotes it is itself.
class NamePattern {
 public:
  NamePattern() = default;
  [[nodiscard]] static NamePattern exactly(std::string name);
  [[nodiscard]] static NamePattern anything();
  // `pieces` are the literal runs around the stars.
  explicit NamePattern(std::vector<std::string> pieces) : pieces_{std::move(pieces)} {}

  [[nodiscard]] bool matches(std::string_view name, bool ignore_case) const;
  [[nodiscard]] bool has_wildcard() const { return pieces_.size() > 1; }
  // A name that it matches, with `filler` for each star.
  [[nodiscard]] std::string example(std::string_view filler) const;
  // Only without a wildcard.
  [[nodiscard]] const std::string& name() const { return pieces_.front(); }
  // Parses back to the same pattern: backticks where the name needs them.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::string> pieces_{""};
};

struct TablePattern {
  NamePattern database;
  NamePattern table;
  bool must_match = false;  // An exclusion that was typed without a `?` at its end.

  [[nodiscard]] bool matches(const TableName& name, bool ignore_case) const {
    return database.matches(name.database, ignore_case) && table.matches(name.table, ignore_case);
  }
  [[nodiscard]] bool has_wildcard() const {
    return database.has_wildcard() || table.has_wildcard();
  }
  [[nodiscard]] std::string text() const { return database.text() + "." + table.text(); }
};

// What becomes of a column, from what shows the most of it.
enum class Mask { last4, hash, null, exclude };

// Matches in any letter case, so that a wrong case cannot let an excluded value out.
struct ColumnPattern {
  TablePattern table;
  NamePattern column;
  bool must_match = false;
  Mask mask = Mask::exclude;

  [[nodiscard]] const char* option() const {
    return mask == Mask::exclude ? "exclude_columns" : "mask_columns";
  }
  [[nodiscard]] bool matches(const TableName& name, std::string_view column_name) const {
    return table.matches(name, true) && column.matches(column_name, true);
  }
  [[nodiscard]] std::string text() const { return table.text() + "." + column.text(); }
};

// The first few names, for a message.
[[nodiscard]] std::string listed(const std::vector<TableName>& tables);

// The server's own schemas, Vitess's `_vt`, and `tailrace`.
[[nodiscard]] bool is_internal(std::string_view database, bool ignore_case);
// The working tables of online schema changes.
[[nodiscard]] bool is_shadow(std::string_view table);
// For a working table that is to take another's name, or has had it: that table. It is a part of
// `table`. Empty for any other.
[[nodiscard]] std::string_view shadowed_name(std::string_view table);

using ColumnTest = std::function<bool(const TableName&, std::string_view column)>;

// Which tables and columns a reader wants.
struct TableFilter {
  enum class Verdict {
    unwatched,
    shadow,    // A wildcard matches, but it is an online schema change's working table.
    wildcard,  // Watched, through a wildcard.
    named,     // Watched by its own name.
  };

  std::vector<TablePattern> tables;
  std::vector<TablePattern> excluded_tables;
  std::vector<ColumnPattern> excluded_columns;  // And those of `mask_columns`.
  // DML on these, when it is logged as a statement, is known to write no other watched table.
  std::vector<TablePattern> ignored_statement_tables;
  bool ignore_case = false;  // For databases and tables. Column names always ignore case.
  // If set, nothing is watched that these patterns would not watch.
  std::optional<std::vector<TablePattern>> bounds;
  // Whether the server ignores case is unknown, so a statement on `T` may be one on `t`.
  bool may_ignore_case = false;
  // These two are for a reader that is a server of the source's own kind.
  bool keeps_json_types = false;  // A document marks the values whose text hides their type.
  bool keeps_history = false;     // A versioned table has its past rows, with their end in the key.
  // A watched table's working tables are watched too, unless it may have excluded columns.
  bool watches_shadows = false;
  // If set: the columns that are read, and masked later. They are guarded as excluded ones are.
  ColumnTest masks;
  // In lower case: columns that a predicate or a key needs, so that they are read even if excluded.
  std::set<std::string> judged_columns;
  // Watched whatever the patterns say, as cascades pass through them.
  std::set<TableName> middle_tables;

  // A wildcard in the database part never matches the server's own schemas or `tailrace`.
  [[nodiscard]] Verdict judge(const TableName& name) const;
  [[nodiscard]] bool watches(const TableName& name) const {
    return judge(name) >= Verdict::wildcard;
  }
  // Whether any table of `database` could be watched.
  [[nodiscard]] bool may_watch_in(std::string_view database) const;

  // The table, if only one is watched.
  [[nodiscard]] std::optional<TableName> only_table() const;
  [[nodiscard]] bool is_in_bounds(const TableName& name) const;

  [[nodiscard]] bool excludes(const TableName& table) const;
  // The strongest that any pattern gives it.
  [[nodiscard]] std::optional<Mask> mask_of(const TableName& table, std::string_view column) const;
  [[nodiscard]] bool excludes(const TableName& table, std::string_view column) const {
    return mask_of(table, column) == Mask::exclude;
  }
  // Whether a source may give NULL for it.
  [[nodiscard]] bool skips(const TableName& table, std::string_view column) const {
    return excludes(table, column) && !judged_columns.contains(fold_case(column));
  }
  [[nodiscard]] bool conceals(const TableName& table, std::string_view column) const {
    return mask_of(table, column) || (masks && masks(table, column));
  }
  [[nodiscard]] bool has_mask_columns() const;
  [[nodiscard]] bool conceals_columns() const { return !excluded_columns.empty() || masks; }
};

// A reader has named a table that does not exist, or that it may not read.
class UnknownTable : public Error {
 public:
  using Error::Error;
};

// Throws UnknownTable for a name that is not `streamable`. `bounds` limits wildcards.
void require_streamable(const std::vector<TablePattern>& tables,
                        const std::vector<TablePattern>& streamable);

}  // namespace tailrace
