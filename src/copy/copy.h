#pragma once

#include "copy/copy_options.h"
#include "copy/write_gate.h"

namespace tailrace::migrate {

// Copies, follows, verifies and cuts over; or goes on with that. Returns after the cutover, or at a
// stop unless it was to cut over by itself. Throws FeedPaused, or another Error.
void copy_tables(CopyOptions options, const std::stop_token& stop);

// Takes the copy for this process, and settles a cutover that the last run left open. Null if
// nothing is left to do. `options` outlives the store. Throws Error.
[[nodiscard]] std::unique_ptr<CopyStore> begin_copy(CopyOptions& options, WriteGate& gate,
                                                    const std::stop_token& stop);

// From a source that has been prepared. Throws Error if there are none.
[[nodiscard]] std::vector<TableSummary> tables_to_copy(TableMove& move, Source& source);

// Throws Error if a wildcard may match a table that the user cannot list, and so cannot verify.
void require_all_visible(TableFilter filter, Source& source);

// Equal for the same tables, rows and renames, whatever the servers' addresses.
[[nodiscard]] std::string identity_of(const TableMove& move);

}  // namespace tailrace::migrate
