#pragma once

#include "connectors/mysql/sink/target_tables.h"
#include "feed/new_feed.h"

namespace tailrace::mysql {

// The tables that cascades pass through on their way to `tables`, and that are not among them.
[[nodiscard]] std::vector<Error> missing_middle_tables(const std::vector<TableName>& tables,
                                                       const CascadeGraph& graph);

// Writes nothing. Throws Refused, with all that stands in the way of a new feed.
void require_copyable(const NewFeed& feed, Stream& stream, TargetTables& catalog, bool is_query);

}  // namespace tailrace::mysql
