#pragma once

#include "connectors/mysql/sink/dialect.h"

namespace tailrace::mysql {

// How the target's copy of `source` differs from what it would be if it were made now. That
// may take a model of it, in the database `tailrace`. Nothing if the target refuses that model,
// as making the table anew would then not help.
[[nodiscard]] std::optional<std::string> find_difference(const TableDescription& source,
                                                         Connection& target, const Dialect& dialect,
                                                         const Renames& renames,
                                                         std::uint64_t job_id);

}  // namespace tailrace::mysql
