#pragma once

#include <mutex>

#include "jobs/cluster/cluster_jobs.h"
#include "jobs/served/job_list.h"
#include "jobs/served/source_watch.h"

namespace tailrace::served {

// How long an ended job stays in SHOW JOBS and in the API.
inline constexpr Duration shown_after_end = std::chrono::hours{12};

// What a server is made of.
struct ServerParts {
  ServerParts(JobStore& store, ServiceOptions given);

  // Live jobs first, and the newest first. Ended ones only if they ended within `recent`.
  [[nodiscard]] std::vector<JobReport> reports(Jobs& of, Duration recent) const;
  [[nodiscard]] JobReport report(std::uint64_t job_id) const;

  ServiceOptions options;
  Connections connections;
  SourceWatch sources;
  JobList own_jobs;
  std::unique_ptr<ClusterJobs> cluster;  // Null for a lone server.
  Jobs& jobs;
  std::mutex connections_mutex;  // Statements that change connections take turns.
};

// Carries out one client's statements, with one call for each kind.
struct Executor {
  ServerParts& server;
  Session& session;
  RowStream& stream;
  const std::stop_token& stop;

  Result operator()(CreateChangefeed statement) const;
  Result operator()(AlterChangefeed statement) const;
  Result operator()(RescanChangefeed statement) const;
  Result operator()(const Show& statement) const;
  Result operator()(const ControlJobs& statement) const;
  Result operator()(const DefineConnection& statement) const;
  Result operator()(const DropConnection& statement) const;
  Result operator()(const UseDatabase& statement) const;
  Result operator()(const SetClusterSetting& statement) const;

  // A bare name is in the session's database, or else the source's.
  void qualify(TablePattern& table, const std::string& source) const;
  [[nodiscard]] std::vector<std::uint64_t> job_ids(const ControlJobs& statement) const;
};

// The results of SHOW, with CockroachDB's columns first.
[[nodiscard]] Result show_jobs(const std::vector<JobReport>& jobs);
[[nodiscard]] Result show_changefeed_jobs(const std::vector<JobReport>& jobs);
[[nodiscard]] Result show_nodes(const std::vector<NodeReport>& nodes);
[[nodiscard]] Result show_connections(const std::vector<Connections::Listed>& connections);

// For a changefeed that has no INTO. `rows` outlives its sinks.
[[nodiscard]] SinkAddress row_sink(RowStream& rows);

// Runs a changefeed into a client's rows until it ends or the client leaves. It reads only tables
// within `streamable`, and refuses a named table outside it.
void stream_changefeed(Source& source, std::vector<TablePattern> tables, const FeedPlan& plan,
                       const std::vector<TablePattern>& streamable, const std::stop_token& stop);

}  // namespace tailrace::served
