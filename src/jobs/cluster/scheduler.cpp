#include "jobs/cluster/scheduler.h"

#include <algorithm>

#include "base/log.h"
#include "jobs/cluster/plan.h"

namespace tailrace::served {
namespace {

constexpr Duration review_period = std::chrono::seconds{1};
// The view does not show when a departure has ended.
constexpr Duration review_period_in_departures = std::chrono::milliseconds{20};
// Rebalancing is slow: it is not urgent, and all nodes send jobs to the same new node at once.
constexpr Pace rebalancing{.most_moving_jobs = 2, .longest_turn = std::chrono::seconds{2}};
constexpr Pace leaving{.most_moving_jobs = 6, .longest_turn = std::chrono::milliseconds{500}};
// After this, all remaining jobs go at once, before a service manager kills the process.
constexpr Duration longest_leaving = std::chrono::seconds{20};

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
    hand_over_gradually();
  } catch (const Error& error) {
    log::warn("the jobs may not be handed over before this node's lease ends: {}", error.what());
  }
  for (const auto& job : jobs_.all()) give_up(job->id());
  departures_.clear();
}

void Scheduler::hand_over_gradually() {
  ClusterView view = membership_.read_view();
  for (const auto& [id, owner] : view.owners) {
    if (owner == membership_.id() && !jobs_.find(id)) give_up(id);  // Claimed, but not yet adopted.
  }
  const auto stays = [&](const auto& node) {
    return node.first != membership_.id() && !node.second.is_leaving;
  };
  const auto is_on_its_way = [&](const auto& job) { return hand_over(view, job->id(), leaving); };
  const Deadline deadline = Steady::now() + longest_leaving;
  while (Steady::now() < deadline && std::ranges::any_of(view.nodes, stays) &&
         !std::ranges::all_of(jobs_.all(), is_on_its_way)) {
    view = membership_.next_view(review_period_in_departures, {});
    end_departures();
  }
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
  end_departures();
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
    if (job->is_retired() || (view.owner_of(id) != self && membership_.read_owner(id) != self)) {
      give_up(id);
    } else if (view.owner_of(id) == self && plan[id] != self) {
      std::ignore = hand_over(view, id, rebalancing);
    }
    plan.erase(id);
  }

  std::vector<std::uint64_t> wanted;
  std::vector<std::uint64_t> won;
  for (const auto& [id, node] : plan) {
    const bool is_wanted = view.owner_of(id) == 0 && node == self;
    if (const auto departure = departures_.find(id); departure != departures_.end()) {
      // The node that the job was meant for has gone, or has got enough jobs from others.
      if (is_wanted) departure->second.is_coming_back.request_stop();
      continue;
    }
    if (view.owner_of(id) == self) won.push_back(id);
    if (is_wanted) wanted.push_back(id);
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

// False if the job has to wait for its turn.
bool Scheduler::hand_over(const ClusterView& view, std::uint64_t job_id, const Pace& pace) {
  if (departures_.contains(job_id)) return true;
  const Deadline recently = Steady::now() - pace.longest_turn;
  const auto is_moving = [&](const auto& departure) { return departure.second.began > recently; };
  if (std::ranges::count_if(departures_, is_moving) >= pace.most_moving_jobs) return false;
  const auto listed = view.jobs.find(job_id);
  give_up(job_id,
          listed != view.jobs.end() && listed->second.is_running ? pace.longest_turn : Duration{});
  return true;
}

void Scheduler::give_up(std::uint64_t job_id, Duration timeout) {
  if (departures_.contains(job_id)) return;
  const std::stop_source is_coming_back;
  const auto depart = [this, job_id, timeout, stop = is_coming_back.get_token()] {
    const log::JobScope scope{job_id};
    if (jobs_.find(job_id)) log::info("it is leaving this node");
    jobs_.retire(job_id);
    try {
      membership_.release(job_id, timeout, stop);
    } catch (const Error& error) {
      log::warn("it could not be handed over: {}", error.what());
      sleep_for(review_period, {});
      return false;
    }
    log::info("it has left this node");
    return true;
  };
  departures_[job_id] = {Steady::now(), is_coming_back, std::async(std::launch::async, depart)};
}

// A job is not adopted again under the same claim, as a write under that claim may still land.
void Scheduler::end_departures() {
  std::vector<std::uint64_t> unreleased;
  for (auto at = departures_.begin(); at != departures_.end();) {
    std::future<bool>& is_released = at->second.is_released;
    if (is_released.wait_for(Duration{}) != std::future_status::ready) {
      ++at;
      continue;
    }
    auto ended = departures_.extract(at++);
    if (!ended.mapped().is_released.get()) unreleased.push_back(ended.key());
  }
  for (const std::uint64_t job_id : unreleased) give_up(job_id);
}

}  // namespace tailrace::served
