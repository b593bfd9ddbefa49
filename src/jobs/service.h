#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "feed/source.h"
#include "jobs/job_store.h"
#include "jobs/report.h"
#include "sql/result.h"

namespace tailrace {

struct ServiceOptions {
  // URLs by name. `default` serves statements that name no source.
  std::map<std::string, std::string> sources;
  std::filesystem::path external_io_dir = "extern";  // File sinks stay inside it.
  std::optional<std::filesystem::path> archive;      // Of the default source.
  // All that a changefeed without a sink may read.
  std::vector<TablePattern> streamable = parse_tables("*.*", "");
  // The S3 endpoints, beside Amazon's, that may get requests signed with this server's credentials.
  std::vector<std::string> implicit_auth_endpoints;
  std::string node_name;
};

// The state that a client keeps between statements.
struct Session {
  std::string database;
};

// Takes the rows of a changefeed without a sink, on the statement's thread. A call may block, and
// throws Stopped once the client has gone.
class RowStream {
 public:
  virtual ~RowStream() = default;

  // Once, when the feed has passed its checks and later changes are sure to be delivered.
  virtual void begin(const std::vector<std::string>& columns) = 0;
  virtual void write(const Cells& row) = 0;
  // Sends what is held back. Also called a few times a second while there is nothing to send.
  virtual void flush() = 0;
};

// Runs a store's jobs, and the statements that manage them. Safe from any thread.
class Service {
 public:
  // Stops the jobs cleanly, so that the next start or another node resumes them. No call may be
  // running.
  virtual ~Service() = default;

  // Runs statements in order up to the first that throws Error, and returns the last result, with
  // the notices of all. A changefeed without a sink goes to `stream` until it ends, and must be the
  // last. `stop` ends any wait with Stopped.
  virtual Result execute(std::string_view sql, Session& session, RowStream& stream,
                         const std::stop_token& stop) = 0;

  // These never wait for a source or a sink. Live jobs come first, the newest first.
  [[nodiscard]] virtual std::vector<JobReport> jobs() = 0;
  // In a cluster, only this node's.
  [[nodiscard]] virtual std::vector<JobReport> own_jobs() = 0;
  [[nodiscard]] virtual std::vector<NodeReport> nodes() = 0;
  [[nodiscard]] virtual std::vector<SourceReport> sources() = 0;
  // The last ten minutes, every two seconds, oldest first. Empty for an unknown job.
  [[nodiscard]] virtual std::vector<JobSample> history(std::uint64_t job_id) = 0;

  // By its name, sharing one dump with the jobs. Throws UsageError.
  [[nodiscard]] virtual std::unique_ptr<Source> source(const std::string& name,
                                                       const std::stop_token& stop) = 0;
  // The streamable tables of a source. Throws Error.
  [[nodiscard]] virtual std::vector<TableName> tables(const std::string& source,
                                                      const std::stop_token& stop) = 0;
};

// Resumes the jobs that were running, without waiting for any source. `store` outlives the result.
// Throws UsageError for a malformed URL.
[[nodiscard]] std::unique_ptr<Service> start_service(JobStore& store, ServiceOptions options);

}  // namespace tailrace
