#pragma once

#include <cstdint>
#include <map>

#include "jobs/membership.h"

namespace tailrace::served {

// Where each job should be. Every node works this out for itself, and equal views give equal plans,
// so no leader is needed.
//
// A job without an owner goes to the node with the fewest running jobs. Then, while one node has
// two more than another, the newest of those moves. A node that is leaving gets none, and its jobs
// are left for it to give up.
[[nodiscard]] std::map<std::uint64_t, NodeId> plan_for(const ClusterView& view);

}  // namespace tailrace::served
