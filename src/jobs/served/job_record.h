#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "jobs/report.h"

namespace tailrace::served {

// What a server stores of a job, beside its options and its checkpoint.
struct JobRecord {
  JobStatus status = JobStatus::running;  // Never one of the `requested` ones.
  std::string reason;                     // Given with PAUSE.
  std::string source;
  std::string tables;    // As table_list gives them.
  std::string sink_uri;  // As typed, secrets and all, until the job has ended and settled.
  std::string shown_sink_uri;
  WallTime created;
  WallTime modified;
  std::optional<WallTime> finished;
  std::string error;
  std::string fix;
  bool awaits_answer = false;
  std::string folder_id;  // In a cluster: the id of the external I/O directory with its files.

  [[nodiscard]] static JobRecord parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;

  // Also forgets the reason and the error of the last status.
  void move_to(JobStatus next);
};

[[nodiscard]] inline WallTime wall_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

[[nodiscard]] inline bool has_ended(JobStatus status) { return status >= JobStatus::canceled; }

// The job has ended, but its checkpoint may count output that is staged and not yet published.
[[nodiscard]] inline bool is_unsettled(const JobRecord& record) {
  return has_ended(record.status) && !record.sink_uri.empty();
}

}  // namespace tailrace::served
