#pragma once

#include <future>
#include <map>
#include <thread>

#include "jobs/membership.h"
#include "jobs/served/job_list.h"

namespace tailrace::served {

// A job stands still from its last commit here to its first one there. So only a few move at once,
// and the others run on, instead of queueing there to be started.
struct Pace {
  std::ptrdiff_t most_moving_jobs;
  Duration longest_turn;  // A job whose sink or source is slow holds up the next for no longer.
};

// Keeps a node's list of jobs in step with what it owns, and what it owns with the plan. It only
// saves work: a job that runs on a node that does not own it cannot commit (etcd/etcd_store.cpp).
class Scheduler {
 public:
  Scheduler(JobStore& store, Membership& membership, Connections& connections, JobList& jobs);
  // Hands over every job.
  ~Scheduler();

 private:
  // Each on a thread of its own, since a last commit may wait for its sink.
  struct Departure {
    Deadline began;
    std::stop_source is_coming_back;
    std::future<bool> is_released;
  };

  void run(const std::stop_token& stop);
  void follow(const ClusterView& view, const std::stop_token& stop);
  void adopt(std::uint64_t job_id);
  void leave_in_turn();
  [[nodiscard]] bool hand_over(const ClusterView& view, std::uint64_t job_id, const Pace& pace);
  void give_up(std::uint64_t job_id, Duration patience = {});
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
