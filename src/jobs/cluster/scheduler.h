#pragma once

#include <future>
#include <map>
#include <thread>

#include "jobs/membership.h"
#include "jobs/served/job_list.h"

namespace tailrace::served {

// A moving job is stopped from its last commit on the old node to its first on the new node. So
// only a few move at once, and the others keep running until their turn.
struct Pace {
  std::ptrdiff_t most_moving_jobs;
  Duration longest_turn;  // How long a job with a slow sink or source can delay the next.
};

// Claims and releases jobs as the plan says, and runs those that this node owns. Safety does not
// depend on it: a job that runs on a node that does not own it cannot commit (etcd/etcd_store.cpp).
class Scheduler {
 public:
  Scheduler(JobStore& store, Membership& membership, Connections& connections, JobList& jobs);
  // Hands over every job.
  ~Scheduler();

 private:
  // A job that is leaving this node. Each has a thread, since a last commit may wait for its sink.
  struct Departure {
    Deadline began;
    std::stop_source is_coming_back;
    std::future<bool> is_released;
  };

  void run(const std::stop_token& stop);
  void follow(const ClusterView& view, const std::stop_token& stop);
  void adopt(std::uint64_t job_id);
  void hand_over_gradually();
  [[nodiscard]] bool hand_over(const ClusterView& view, std::uint64_t job_id, const Pace& pace);
  void give_up(std::uint64_t job_id, Duration timeout = {});
  void end_departures();

  JobStore& store_;
  Membership& membership_;
  Connections& connections_;
  JobList& jobs_;
  std::uint64_t connection_changes_ = 0;
  std::map<std::uint64_t, Departure> departures_;
  std::jthread thread_;
};

}  // namespace tailrace::served
