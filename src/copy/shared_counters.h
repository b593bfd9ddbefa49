#pragma once

#include "copy/findings.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {

// Names the shared tables in which both servers may give the same id to a new row.
void warn_of_shared_counters(const std::vector<TableSummary>& tables, Sides& sides,
                             Findings& findings);

}  // namespace tailrace::migrate
