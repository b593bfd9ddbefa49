#pragma once

#include <memory>
#include <optional>

#include "jobs/cluster/messages.h"
#include "jobs/cluster/scheduler.h"

namespace tailrace::served {

// All the jobs of a cluster, seen from one node. A call about a job is sent to the job's owner.
class ClusterJobs final : public Jobs {
 public:
  // Null unless servers can share `store`. The arguments outlive the result.
  [[nodiscard]] static std::unique_ptr<ClusterJobs> join(JobStore& store, const std::string& name,
                                                         Connections& connections, JobList& own);

  ClusterJobs(JobStore& store, std::unique_ptr<Membership> membership, Connections& connections,
              JobList& own);
  // Hands over this node's jobs, and leaves.
  ~ClusterJobs() override;

  // Call before each statement, to see the connections that were made through other nodes.
  void catch_up();

  JobRecord record(std::uint64_t job_id) override;
  std::map<std::uint64_t, JobRecord> records() override;
  void order(std::uint64_t job_id, const Order& order, const std::stop_token& stop) override;
  void await_end(std::uint64_t job_id, const std::stop_token& stop) override;
  JobReport report(std::uint64_t job_id) override;
  std::vector<JobReport> reports() override;
  std::vector<JobSample> history(std::uint64_t job_id) override;
  std::vector<NodeReport> nodes() override;

 private:
  [[nodiscard]] Reply answer(const Question& question, const std::stop_token& stop);
  [[nodiscard]] std::string answer_peer(const std::string& question, const std::stop_token& stop);
  [[nodiscard]] std::optional<Reply> ask(NodeId node, const Question& question,
                                         const std::stop_token& stop = {});
  [[nodiscard]] Job stored_job(std::uint64_t job_id);
  [[nodiscard]] JobReport report_from_store(const Job& job, NodeId owner);

  JobStore& store_;
  Connections& connections_;
  JobList& own_;
  std::unique_ptr<Membership> membership_;
  std::optional<Scheduler> scheduler_;
};

}  // namespace tailrace::served
