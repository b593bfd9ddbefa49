#pragma once

#include "copy/copy_options.h"
#include "copy/findings.h"
#include "copy/write_gate.h"
#include "sql/result.h"

namespace tailrace::migrate {

struct Plan {
  Result tables;  // What would be done with each.
  Findings findings;
};

// Makes every check of a copy, and writes nothing. `check` and `copy --dry-run` both print this.
[[nodiscard]] Plan plan_copy(CopyOptions options, const std::stop_token& stop);

// Whether the target has this copy's progress.
[[nodiscard]] bool has_begun(const TableMove& move, Sides& sides);

// The same checks, for a copy that is about to begin. Logs the changes of meaning and all blockers,
// and throws Error if there are any. `gate` is null if it has been checked.
void require_no_blockers(CopyOptions& options, Sides& sides, WriteGate* gate);

}  // namespace tailrace::migrate
