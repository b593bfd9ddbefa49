#include "jobs/cluster/plan.h"

#include <algorithm>

namespace tailrace::served {

std::map<std::uint64_t, NodeId> plan_for(const ClusterView& view) {
  std::map<NodeId, std::map<std::int64_t, std::uint64_t>> running;  // Jobs by their age.
  for (const auto& [id, node] : view.nodes) {
    if (!node.is_leaving) running[id];
  }
  std::map<std::uint64_t, NodeId> plan;
  const auto assign = [&](std::uint64_t job_id, NodeId node) {
    plan[job_id] = node;
    const ClusterView::Listed& job = view.jobs.at(job_id);
    if (job.is_running && running.contains(node)) running[node][job.age_rank] = job_id;
  };
  for (const auto& [id, job] : view.jobs) {
    if (const NodeId owner = view.owner_of(id); owner != 0) assign(id, owner);
  }
  if (running.empty()) return plan;

  const auto load = [](const auto& node) { return node.second.size(); };
  for (const auto& [id, job] : view.jobs) {
    if (!plan.contains(id)) assign(id, std::ranges::min_element(running, {}, load)->first);
  }
  for (;;) {
    const auto [idlest, busiest] = std::ranges::minmax_element(running, {}, load);
    if (load(*busiest) < load(*idlest) + 2) return plan;
    assign(busiest->second.extract(std::prev(busiest->second.end())).mapped(), idlest->first);
  }
}

}  // namespace tailrace::served
