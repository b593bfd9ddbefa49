#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/option_rule.h"
#include "change/table_filter.h"

namespace tailrace {

// Longer text is refused. This is room for several thousand tables.
inline constexpr std::size_t max_statement_bytes = 1 << 20;

// A user's decision on how a paused feed goes on.
enum class Answer { none, rescan, skip };

struct CreateChangefeed {
  std::vector<TablePattern> tables;  // `FOR DATABASE d` is `d.*`.
  std::string sink_uri;              // May hold secrets. Empty without INTO.
  OptionList options;                // `AS SELECT ...` is the option `query`.
};

// Both throw UsageError, which points at the mistake and never shows a sink URI's secrets.

// `default_database` qualifies bare table names, and may be empty.
[[nodiscard]] CreateChangefeed parse_create_changefeed(std::string_view sql,
                                                       std::string_view default_database);

// The argument of `--with`: a statement's WITH list, in which values need no quotes unless they
// hold a comma. Adds to `options`; an option given twice is an error.
void parse_option_list(std::string_view text, OptionList& options);

// Each of these parses a comma-separated list, in which backticks or double quotes (doubled to
// stand for themselves) may enclose any part of a name, and throws UsageError.

// `db.table`, or `table` in `default_database`; an error if that is needed and empty.
[[nodiscard]] std::vector<TablePattern> parse_tables(std::string_view text,
                                                     std::string_view default_database);
// For exclusions, which may end in `?`: `db.table`, or `table` in any database.
[[nodiscard]] std::vector<TablePattern> parse_excluded_tables(std::string_view text);
// `db.table.column`, `table.column` or `column`; parts left out match anything.
[[nodiscard]] std::vector<ColumnPattern> parse_excluded_columns(std::string_view text);

// In single quotes, as a statement has it.
[[nodiscard]] std::string string_literal(std::string_view value);

}  // namespace tailrace
