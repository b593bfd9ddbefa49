#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "jobs/served/job.h"

namespace tailrace::served {

// The jobs that this process has, which it runs and samples. Safe from any thread.
class JobList final : public Jobs {
 public:
  // `name` is this node's.
  JobList(JobStore& store, const Connections& connections, std::string name);
  ~JobList() override;

  // Adds a stored job unless it is listed already, and starts it if it was running.
  void adopt(const Job& stored);
  // Stops a job and forgets it, leaving it in the store.
  void retire(std::uint64_t job_id);

  // Checks the feed against its source and its sink, and starts it. A failure leaves no job.
  [[nodiscard]] std::uint64_t create(const Changefeed& feed, const std::string& sink_uri,
                                     const std::string& source_name, Source& source,
                                     const std::stop_token& stop);

  // Oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<ServedJob>> all() const;
  [[nodiscard]] std::shared_ptr<ServedJob> find(std::uint64_t id) const;

  JobRecord record(std::uint64_t job_id) override { return get(job_id)->record(); }
  std::map<std::uint64_t, JobRecord> records() override;
  void order(std::uint64_t job_id, const Order& order, const std::stop_token& stop) override {
    get(job_id)->execute(order, stop);
  }
  void await_end(std::uint64_t job_id, const std::stop_token& stop) override {
    get(job_id)->await_end(stop);
  }
  JobReport report(std::uint64_t job_id) override { return get(job_id)->report(); }
  std::vector<JobReport> reports() override;
  std::vector<JobSample> history(std::uint64_t job_id) override;
  std::vector<NodeReport> nodes() override;

 private:
  [[nodiscard]] std::shared_ptr<ServedJob> get(std::uint64_t id) const;
  void add(const Job& stored);
  void check_room() const;
  void run_housekeeping(const std::stop_token& stop);
  void forget_old_jobs();

  JobStore& store_;
  const Connections& connections_;
  const NodeReport self_;
  mutable std::mutex mutex_;
  std::set<std::string> being_created_;  // Identities.
  std::vector<std::shared_ptr<ServedJob>> jobs_;
  std::jthread housekeeper_;
};

}  // namespace tailrace::served
