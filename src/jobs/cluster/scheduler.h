#pragma once

#include <future>
#include <map>
#include <thread>

#include "jobs/membership.h"
#include "jobs/served/job_list.h"

namespace tailrace::served {

// Keeps a node's list of jobs in step with what it owns, and what it owns with the plan. It only
// saves work: a job that runs on a node that does not own it cannot commit (etcd/etcd_store.cpp).
class Scheduler {
 public:
  Scheduler(JobStore& store, Membership& membership, Connections& connections, JobList& jobs);
  // Hands over every job, each as soon as it has made its last commit.
  ~Scheduler();

 private:
  void run(const std::stop_token& stop);
  void follow(const ClusterView& view, const std::stop_token& stop);
  void adopt(std::uint64_t job_id);
  void give_up(std::uint64_t job_id);

  JobStore& store_;
  Membership& membership_;
  Connections& connections_;
  JobList& jobs_;
  std::uint64_t connection_changes_ = 0;
  // Each on a thread of its own, since a last commit may wait for its sink.
  std::map<std::uint64_t, std::future<void>> departures_;
  std::jthread thread_;
};

}  // namespace tailrace::served
