#pragma once

#include <vector>

#include "jobs/report.h"
#include "jobs/served/connections.h"
#include "sql/result.h"

// The results of SHOW, with CockroachDB's columns first.
namespace tailrace::served {

[[nodiscard]] Result show_jobs(const std::vector<JobReport>& jobs);
[[nodiscard]] Result show_changefeed_jobs(const std::vector<JobReport>& jobs);
[[nodiscard]] Result show_nodes(const std::vector<NodeReport>& nodes);
[[nodiscard]] Result show_connections(const std::vector<Connections::Listed>& connections);

}  // namespace tailrace::served
