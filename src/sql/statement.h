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

// What someone has decided about a pause.
enum class Answer { none, rescan, skip };

struct CreateChangefeed {
  std::vector<TablePattern> tables;  // `FOR DATABASE d` is `d.*`.
  std::string sink_uri;              // May hold secrets. Empty without INTO.
  OptionList options;
};

// Both throw UsageError, which points at the place and never shows a sink URI's secrets.

// `default_database` qualifies bare table names, and may be empty.
[[nodiscard]] CreateChangefeed parse_create_changefeed(std::string_view sql,
                                                       std::string_view default_database);

// The argument of `--with`: a statement's WITH list, in which values need no quotes unless they
// hold a comma. Adds to `options`; an option given twice is an error.
void parse_option_list(std::string_view text, OptionList& options);

// In single quotes, as a statement has it.
[[nodiscard]] std::string string_literal(std::string_view value);

}  // namespace tailrace
