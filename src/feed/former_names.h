#pragma once

#include <optional>
#include <string>

#include "change/change.h"
#include "change/table_filter.h"
#include "feed/checkpoint/checkpoint.h"

// How an exclusion stays with a column through renames: the checkpoint keeps the earlier names of
// the column and of its table, and today's patterns are tried on those too.
namespace tailrace {

// The name under which a pattern or a mask matches the column, if any does.
[[nodiscard]] std::optional<std::string> excluded_as(const TableFilter& filter,
                                                     const Checkpoint& state,
                                                     const TableName& table,
                                                     const std::string& column);

// `filter`, with just those of `schema`'s columns excluded or masked.
[[nodiscard]] TableFilter with_followed_exclusions(TableFilter filter, const Checkpoint& state,
                                                   const TableSchema& schema);

[[nodiscard]] SchemaPtr with_former_names(TableSchema schema, const Checkpoint& state);

[[nodiscard]] bool has_former_names(const GuardedTable& table);
// With nothing but those.
[[nodiscard]] GuardedTable former_names_of(const GuardedTable& table);

// For the table that had `old_name`.
void inherit_former_names(const TableFilter& filter, Checkpoint& state, const TableName& old_name,
                          const TableName& table);

// Brings the table's `excluded` columns up to date, and if it `keeps_names` their former ones.
void follow_columns(const TableFilter& filter, Checkpoint& state, const TableName& table,
                    const Renaming& renaming, bool keeps_names);

// Whether `masks`, if it is set, holds for the column under its name or one that it has had.
[[nodiscard]] bool is_masked(const TableName& table, const Column& column, const ColumnTest& masks);

}  // namespace tailrace
