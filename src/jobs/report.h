#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/timestamp.h"
#include "feed/monitor.h"

// What a server says of its jobs and sources. Nothing here holds a secret.
namespace tailrace {

enum class JobStatus {
  running,
  pause_requested,
  paused,
  cancel_requested,
  canceled,
  failed,
  succeeded
};

// CockroachDB's word, such as `pause-requested`.
[[nodiscard]] std::string_view to_text(JobStatus status);

struct JobSample {
  WallTime time;
  double lag_seconds = 0;
  double rows_per_second = 0;
};

struct JobReport {
  std::uint64_t id = 0;
  std::string description;
  JobStatus status = JobStatus::running;
  std::string running_status;  // What the job is doing, or why it is paused.
  std::string source;
  std::string sink_uri;
  std::vector<std::string> tables;  // Patterns.
  std::vector<std::string> topics;  // On Kafka.
  std::string format;
  std::string metrics_label;  // Only in the reports of a node's own jobs.
  WallTime created;
  WallTime modified;
  std::optional<WallTime> finished;

  // The error that paused or failed the job, or that it is retrying. Empty once it works again.
  std::string error;
  std::string fix;
  bool awaits_answer = false;  // Paused at a gap: RESUME needs WITH skip or WITH rescan.
  std::vector<std::string> decisions;

  // As of the last checkpoint.
  std::optional<Timestamp> high_water;
  std::optional<std::string> position;
  std::optional<Duration> checkpoint_age;
  std::optional<WallTime> read_up_to;  // The checkpoint's clock, which moves during a scan too.
  // How long until the source may purge the binlog that the checkpoint needs.
  std::optional<Duration> retention_left;

  // The age of the oldest commit that may not be in the sink yet. None once the job has ended.
  std::optional<Duration> lag;
  std::optional<TableScan> scan;  // In progress.
  std::size_t scans_left = 0;     // With that in progress.
  std::optional<IndexReport> index;

  // Since the server started. What is written again after a retry counts again.
  std::uint64_t rows = 0;
  std::uint64_t cascaded_rows = 0;  // Of those.
  std::uint64_t dead_letters = 0;
  std::uint64_t bytes = 0;
  std::uint64_t errors = 0;
  std::vector<JobSample> recent;  // The last two minutes, oldest first.

  std::uint64_t node_id = 1;  // 0 while no node owns the job.
};

struct NodeReport {
  std::uint64_t id = 1;
  std::string name;
  WallTime started;
  bool is_leaving = false;
  bool is_this = true;
  std::size_t running_jobs = 0;
};

struct SourceReport {
  std::string name;     // `default` for the one on the command line.
  std::string address;  // host:port
  std::string database;
  bool is_up = false;
  std::string error;
  std::optional<Duration> retention;  // None if unlimited or unknown.
};

}  // namespace tailrace
