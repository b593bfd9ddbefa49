#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/served/job_record.h"
#include "sql/statements.h"

namespace tailrace::served {

// What a statement wants of one job. Its tables are qualified.
struct Order {
  // `restart` makes the job use an external connection's new URI.
  enum class Verb { pause, resume, cancel, rescan, alter, restart };

  Verb verb = Verb::pause;
  std::string reason;
  Answer answer = Answer::none;
  std::vector<TablePattern> rescanned;
  AlterChangefeed alteration;
};

// The job is not on this node, or is being handed over. Nothing has been done.
class JobElsewhere : public UsageError {
 public:
  explicit JobElsewhere(std::uint64_t job_id)
      : UsageError{"job " + std::to_string(job_id) + " does not exist",
                   Fix{"SHOW JOBS lists them"}} {}
};

// The jobs that statements are about: a lone server's, or a whole cluster's. Safe from any thread.
// Calls about one job throw UsageError if there is no such job.
class Jobs {
 public:
  virtual ~Jobs() = default;

  [[nodiscard]] virtual JobRecord record(std::uint64_t job_id) = 0;
  [[nodiscard]] virtual std::map<std::uint64_t, JobRecord> records() = 0;

  // Throws UsageError if the job's status forbids the order.
  virtual void order(std::uint64_t job_id, const Order& order, const std::stop_token& stop) = 0;
  virtual void await_end(std::uint64_t job_id, const std::stop_token& stop) = 0;

  [[nodiscard]] virtual JobReport report(std::uint64_t job_id) = 0;
  // Oldest first.
  [[nodiscard]] virtual std::vector<JobReport> reports() = 0;
  // Empty for an unknown job.
  [[nodiscard]] virtual std::vector<JobSample> history(std::uint64_t job_id) = 0;
  [[nodiscard]] virtual std::vector<NodeReport> nodes() = 0;
};

}  // namespace tailrace::served
