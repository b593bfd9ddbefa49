#pragma once

#include <cstddef>

#include "jobs/job_store.h"

namespace tailrace {

// Moves a server's jobs with all their state, copies its connections, and returns the number of
// jobs. No server may be using `from`. After a failure, calling it again finishes the move.
std::size_t move_jobs(JobStore& from, JobStore& to);

}  // namespace tailrace
