#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "feed/source.h"

// Putting another program's regular expressions into our patterns. A translation is used only if
// it picks the same of today's tables.
namespace tailrace::migrate {

struct TableChoice {
  TableFilter filter;
  std::vector<TableName> tables;                    // Today's.
  std::function<bool(const TableName&)> is_wanted;  // By the config.
  bool is_only_todays = false;  // `filter` may miss a wanted table that is not there now.
};

// Without a `translation` that agrees with `is_wanted`, it names today's tables, and warns of that.
// Throws Error if none is wanted.
[[nodiscard]] TableChoice choose_tables(Source& source, std::optional<TableFilter> translation,
                                        const std::function<bool(const TableName&)>& is_wanted);

// Throws Error unless `patterns` leave out just the columns that `is_excluded`: a list of today's
// would let a later one through.
void exclude_columns(Source& source, TableChoice& choice,
                     const std::optional<std::vector<ColumnPattern>>& patterns,
                     const std::function<bool(const TableName&, const std::string&)>& is_excluded);

// `filter`, in which the exclusions that match something today must do so. The other programs let
// one match nothing.
[[nodiscard]] TableFilter with_required_exclusions(Source& source, TableFilter filter);

}  // namespace tailrace::migrate
