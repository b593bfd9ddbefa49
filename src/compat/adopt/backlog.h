#pragma once

#include <set>

#include "compat/adopt/table_choice.h"

namespace tailrace::migrate {

// Reads the changes from `cursor` to `end`, while the connector can still be started again to send
// them. Throws Error if the changefeed would miss some, or could not read them. Returns the tables
// that were altered after some of theirs.
[[nodiscard]] std::set<TableName> check_backlog(Source& source, const TableChoice& choice,
                                                const Position& cursor, const Coordinate& end);

}  // namespace tailrace::migrate
