#pragma once

#include "connectors/mysql/sink/dialect.h"

namespace tailrace::mysql {

// Whether the target's copy of `source` has the definition that it would get if it were made now.
// That may take a model of it, in the database `tailrace`. True if the target refuses that model,
// as making the table anew would then not help.
[[nodiscard]] bool has_definition_of(const TableDescription& source, Connection& target,
                                     const Dialect& dialect, const Renames& renames,
                                     std::uint64_t job_id);

}  // namespace tailrace::mysql
