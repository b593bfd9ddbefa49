#pragma once

#include "copy/table_move.h"
#include "copy/verify/sides.h"

// No predicate tells a tenant's rows of a joined table, so the feed takes none. Its rows are
// brought over before the cutover, and again while the tenant's writes are stopped.
namespace tailrace::migrate {

// Writes the rows that the tenant refers to, and compares them. Unless the tenant `is_locked`, only
// a difference that no write can explain counts. False if the deadline came first. Throws
// WrongTarget.
[[nodiscard]] bool bring_joined_rows(const TableMove& move, Sides& sides, bool is_locked,
                                     Deadline deadline = Deadline::max());

// After the cutover. A failure is only a warning.
void release_joined_rows(const TableMove& move, const mysql::ServerAddress& source);

}  // namespace tailrace::migrate
