#include "jobs/cluster/scheduler.h"

#include "base/log.h"
#include "jobs/cluster/plan.h"

namespace tailrace::served {
namespace {

constexpr Duration review_period = std::chrono::seconds{1};
// The view does not show when a departure has ended.
constexpr Duration review_period_in_departures = std::chrono::milliseconds{50};

}  // namespace

Scheduler::Scheduler(JobStore& store, Membership& membership, Connections& connections,
                     JobList& jobs)
    : store_{store},
      membership_{membership},
      connections_{connections},
      jobs_{jobs},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

Scheduler::~Scheduler() {
  thread_ = {};
  try {
    membership_.announce_leaving();
  } catch (const Error& error) {
    log::warn("the jobs may not be handed over before this node's lease ends: {}", error.what());
  }
  for (const auto& job : jobs_.all()) give_up(job->id());
  departures_.clear();
}

void Scheduler::run(const std::stop_token& stop) {
  const log::QuietRepeats quiet;
  while (!stop.stop_requested()) {
    try {
      const Duration period = departures_.empty() ? review_period : review_period_in_departures;
      follow(membership_.next_view(period, stop), stop);
    } catch (const std::exception& error) {
      log::warn("jobs cannot move for now: {}", error.what());
    }
  }
}

// The view may be older than this node's own last steps, so the store confirms what it suggests.
void Scheduler::follow(const ClusterView& view, const std::stop_token& stop) {
  std::erase_if(departures_, [](const auto& departure) {
    return departure.second.wait_for(Duration{}) == std::future_status::ready;
  });
  if (view.connection_changes != connection_changes_) {
    connections_.reload();
    connection_changes_ = view.connection_changes;
  }
  const NodeId self = membership_.id();
  std::map<std::uint64_t, NodeId> plan = plan_for(view);
  for (const auto& job : jobs_.all()) {
    const std::uint64_t id = job->id();
    if (stop.stop_requested()) return;
    if (departures_.contains(id)) continue;
    if (view.owner_of(id) == self ? plan[id] != self : membership_.read_owner(id) != self) {
      give_up(id);
    } else {
      job->revive();
    }
    plan.erase(id);
  }

  std::vector<std::uint64_t> wanted;
  std::vector<std::uint64_t> won;
  for (const auto& [id, node] : plan) {
    if (departures_.contains(id)) continue;
    if (view.owner_of(id) == self) won.push_back(id);
    if (view.owner_of(id) == 0 && node == self) wanted.push_back(id);
  }
  membership_.claim(wanted);
  for (const std::uint64_t id : won) {
    if (!stop.stop_requested()) adopt(id);
  }
}

void Scheduler::adopt(std::uint64_t job_id) {
  if (membership_.read_owner(job_id) != membership_.id()) return;
  try {
    jobs_.adopt(store_.job(job_id));
  } catch (const TransientError&) {
    throw;
  } catch (const Error& error) {
    log::warn("job {} cannot be started: {}", job_id, describe(error));
  }
}

void Scheduler::give_up(std::uint64_t job_id) {
  if (departures_.contains(job_id)) return;
  departures_[job_id] = std::async(std::launch::async, [this, job_id] {
    const log::JobScope scope{job_id};
    jobs_.retire(job_id);
    try {
      membership_.release(job_id);
      log::info("it has left this node");
    } catch (const Error& error) {
      log::warn("it could not be handed over: {}", error.what());
    }
  });
}

}  // namespace tailrace::served
