#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feed/sink_type.h"
#include "feed/store.h"

namespace tailrace {

struct JobDefinition {
  // The tables and the sink's identity: statements that agree on them are one job.
  std::string identity;
  std::string description;  // The statement, redacted.
  OptionList options;
  // A server's own record of the job, which may hold the sink's secrets. Empty for `run`'s jobs.
  std::string served;
};

// What replaces a job's state in a revision.
struct JobRevision {
  std::optional<StoredCheckpoint> checkpoint;
  bool forgets_sink_notes = false;
};

struct Job {
  std::uint64_t id = 0;  // Random and positive. New ids are exact as JSON numbers.
  JobDefinition definition;
  StoredCheckpoint checkpoint;
  std::string pause_message;           // Empty unless the job is paused.
  std::vector<std::string> decisions;  // Oldest first.
};

class Membership;

// Where jobs outlive the process. Safe from any thread; a FeedStore is for one thread at a time.
class JobStore {
 public:
  virtual ~JobStore() = default;

  // Oldest first.
  [[nodiscard]] virtual std::vector<Job> jobs() = 0;
  // Throws Error if there is no such job.
  [[nodiscard]] virtual Job job(std::uint64_t job_id) = 0;
  // Creates the job, or replaces the definition of the one with that identity. Returns its id.
  virtual std::uint64_t define(const JobDefinition& definition) = 0;
  // Replaces a job's definition, and in the same step the state that goes with the new one.
  virtual void revise(std::uint64_t job_id, const JobDefinition& definition,
                      const JobRevision& revision) = 0;
  // Adds another store's job, with its id and its epoch. Throws Error if its identity is taken.
  virtual void restore(const Job& job, const StoredFeed& state) = 0;
  virtual void remove(std::uint64_t job_id) = 0;
  // Valid while this store is. Throws Error if there is no such job.
  [[nodiscard]] virtual std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) = 0;

  // Has each job's CheckpointStore::shared_folder, under its id. Both are empty if there is none.
  [[nodiscard]] virtual std::filesystem::path files_folder() const = 0;
  [[nodiscard]] std::filesystem::path folder_of(std::uint64_t job_id) const;
  // For a job that has ended. `remove` does this too.
  virtual void remove_files(std::uint64_t job_id);
  // Those of all jobs that have ended or gone, which a crash or a move has left behind.
  void remove_stray_files();

  // External connections' URIs, with their secrets, by name.
  [[nodiscard]] virtual std::map<std::string, std::string> connections() = 0;
  virtual void put_connection(const std::string& name, const std::string& uri) = 0;
  virtual void remove_connection(const std::string& name) = 0;

  // As CheckpointStore::takes_parts.
  [[nodiscard]] virtual bool takes_parts() { return true; }

  // In a shared store, a write that has failed may still take effect.
  [[nodiscard]] virtual bool is_shared() const { return false; }
  // Null unless servers can share this store. If they can, this process becomes a node, and can
  // from then on change only the jobs that it owns. The store outlives the result.
  [[nodiscard]] virtual std::unique_ptr<Membership> enrol(const std::string& name);
};

// Helpers for the implementations.
[[nodiscard]] std::uint64_t random_job_id();
[[nodiscard]] Error same_identity(const Job& restored);

// `location` is an etcd URL, or the path of an SQLite file. A malformed one is a UsageError. The
// name holds no secret. Only etcd needs `external_io_dir`, for the jobs' files.
[[nodiscard]] std::string store_name(const std::string& location);
[[nodiscard]] std::unique_ptr<JobStore> open_store(const std::string& location,
                                                   const std::filesystem::path& external_io_dir);

// Moves a server's jobs with their state and files, copies its connections, and returns the number
// of jobs. No server may be using `from`. After a failure, calling it again finishes the move.
std::size_t move_jobs(JobStore& from, JobStore& to);

// Stores of format 2 and earlier have a webhook's path, which may be a secret, in a job's
// description, redacted URI and identity. Both functions leave texts of later formats as they are.
[[nodiscard]] std::string without_webhook_path(std::string text);
[[nodiscard]] std::string with_webhook_digest(std::string job_identity);

}  // namespace tailrace
