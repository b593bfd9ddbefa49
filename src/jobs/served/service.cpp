#include "jobs/service.h"

#include <algorithm>

#include "base/log.h"
#include "jobs/served/executor.h"

namespace tailrace {
namespace served {
namespace {

void add_retention(JobReport& job, const std::vector<SourceReport>& sources) {
  const auto source = std::ranges::find(sources, job.source, &SourceReport::name);
  if (source == sources.end() || !source->retention || !job.read_up_to || !job.position) return;
  job.retention_left = *source->retention - std::max(wall_now() - *job.read_up_to, Duration{});
}

bool is_sinkless(const Statement& statement) {
  const auto* create = std::get_if<CreateChangefeed>(&statement);
  return create != nullptr && create->sink_uri.empty();
}

class Server final : public Service {
 public:
  Server(JobStore& store, ServiceOptions options) : parts_{store, std::move(options)} {}

  Result execute(std::string_view sql, Session& session, RowStream& stream,
                 const std::stop_token& stop) override {
    const std::vector<Statement> statements = parse_statements(sql);
    if (!statements.empty() && std::any_of(statements.begin(), statements.end() - 1, is_sinkless)) {
      throw UsageError{"a changefeed without INTO streams for ever, so nothing can follow it",
                       Fix{"send it last, or alone"}};
    }
    Result result;
    std::vector<std::string> notices;
    for (const Statement& statement : statements) {
      std::optional<log::WarningCollector> collector;
      if (!is_sinkless(statement)) collector.emplace(notices);
      if (parts_.cluster) parts_.cluster->catch_up();
      result = std::visit(Executor{parts_, session, stream, stop}, statement);
      std::ranges::move(result.notices, std::back_inserter(notices));
    }
    result.notices = std::move(notices);
    return result;
  }

  std::vector<JobReport> jobs() override { return parts_.reports(parts_.jobs, shown_after_end); }
  std::vector<JobReport> own_jobs() override {
    return parts_.reports(parts_.own_jobs, shown_after_end);
  }
  std::vector<NodeReport> nodes() override { return parts_.jobs.nodes(); }
  std::vector<SourceReport> sources() override { return parts_.sources.reports(); }

  std::vector<JobSample> history(std::uint64_t job_id) override {
    return parts_.jobs.history(job_id);
  }

  std::unique_ptr<Source> source(const std::string& name, const std::stop_token& stop) override {
    return parts_.connections.source(name, stop);
  }

  std::vector<TableName> tables(const std::string& source, const std::stop_token& stop) override {
    std::vector<TableName> names;
    for (TableSummary& table :
         parts_.connections.source(source, stop)->tables({.tables = parts_.options.streamable})) {
      names.push_back(std::move(table.name));
    }
    return names;
  }

 private:
  ServerParts parts_;
};

}  // namespace

ServerParts::ServerParts(JobStore& store, ServiceOptions given)
    : options{std::move(given)},
      connections{store, options},
      sources{connections},
      own_jobs{store, connections, options.node_name},
      cluster{ClusterJobs::join(store, options.node_name, connections, own_jobs)},
      jobs{cluster ? static_cast<Jobs&>(*cluster) : own_jobs} {
  if (cluster) return;
  for (const Job& stored : store.jobs()) own_jobs.adopt(stored);
}

JobReport ServerParts::report(std::uint64_t job_id) const {
  JobReport report = jobs.report(job_id);
  add_retention(report, sources.reports());
  return report;
}

std::vector<JobReport> ServerParts::reports(Jobs& of, Duration recent) const {
  const std::vector<SourceReport> known_sources = sources.reports();
  std::vector<JobReport> reports;
  for (JobReport& report : of.reports()) {
    if (report.finished && wall_now() - *report.finished > recent) continue;
    add_retention(report, known_sources);
    reports.push_back(std::move(report));
  }
  std::ranges::reverse(reports);
  std::ranges::stable_partition(reports, [](const JobReport& job) { return !job.finished; });
  return reports;
}

}  // namespace served

std::unique_ptr<Service> start_service(JobStore& store, ServiceOptions options) {
  return std::make_unique<served::Server>(store, std::move(options));
}

}  // namespace tailrace
