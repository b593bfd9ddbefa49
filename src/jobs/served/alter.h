#pragma once

#include "jobs/served/connections.h"
#include "sql/statements.h"

namespace tailrace::served {

// For a job that leaves `sink` for good: publishes what its checkpoint counts as delivered, and
// discards what else it has staged. Its feed must not be running.
void settle_output(const SinkPlan& sink, JobStore& store, std::uint64_t job_id,
                   const std::stop_token& stop);

// Stores all of an ALTER CHANGEFEED or none of it, and returns the job as it now is. The job's
// feed must not be running, and the statement's tables must be qualified.
[[nodiscard]] Job alter_job(JobStore& store, std::uint64_t job_id, const AlterChangefeed& statement,
                            const Connections& connections, const std::stop_token& stop);

}  // namespace tailrace::served
