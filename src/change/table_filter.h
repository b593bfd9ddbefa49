#pragma once

#include <optional>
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

  [[nodiscard]] bool has_wildcard() const {
    return database.has_wildcard() || table.has_wildcard();
  }
  [[nodiscard]] std::string text() const { return database.text() + "." + table.text(); }
};

struct ColumnPattern {
  TablePattern table;
  NamePattern column;
};

// Each of these parses a comma-separated list, in which backticks or double quotes (doubled to
// stand for themselves) may enclose any part of a name, and throws UsageError.

// `db.table`, or `table` in `default_database`; an error if that is needed and empty.
[[nodiscard]] std::vector<TablePattern> parse_tables(std::string_view text,
                                                     std::string_view default_database);
// For exclusions: `db.table`, or `table` in any database.
[[nodiscard]] std::vector<TablePattern> parse_excluded_tables(std::string_view text);
// `db.table.column`, `table.column` or `column`; parts left out match anything.
[[nodiscard]] std::vector<ColumnPattern> parse_excluded_columns(std::string_view text);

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
  std::vector<ColumnPattern> excluded_columns;
  bool ignore_case = false;  // For databases and tables. Column names always ignore case.
  // If set, nothing is watched that these patterns would not watch.
  std::optional<std::vector<TablePattern>> bounds;
  // Whether the server ignores case is unknown, so a statement on `T` may be one on `t`.
  bool may_ignore_case = false;

  // A wildcard in the database part never matches the server's own schemas or `tailrace`.
  [[nodiscard]] Verdict judge(const TableName& name) const;
  [[nodiscard]] bool watches(const TableName& name) const {
    return judge(name) >= Verdict::wildcard;
  }
  // Whether any table of `database` could be watched.
  [[nodiscard]] bool may_watch_in(std::string_view database) const;

  // Sets `excluded` on the columns that match. Throws Error if one is part of the key.
  void mark_excluded_columns(TableSchema& schema) const;
};

// A reader has named a table that does not exist, or that it may not read.
class UnknownTable : public Error {
 public:
  using Error::Error;
};

// Throws UnknownTable for a name that is not `streamable`. A wildcard is held in by `bounds`.
void require_streamable(const std::vector<TablePattern>& tables,
                        const std::vector<TablePattern>& streamable);

}  // namespace tailrace
