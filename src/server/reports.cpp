#include "server/reports.h"

#include <span>

#include "server/json.h"

namespace tailrace {
namespace {

json::Array to_json(std::span<const JobSample> samples) {
  json::Array result;
  for (const JobSample& sample : samples) {
    const auto time = std::chrono::floor<std::chrono::milliseconds>(sample.time);
    result.emplace_back(json::Array{in_seconds(time.time_since_epoch()), sample.lag_seconds,
                                    sample.rows_per_second});
  }
  return result;
}

json::Value to_json(const TableScan& scan) {
  return json::Object{
      {"table", scan.table.text()}, {"rows", scan.rows}, {"estimated_rows", scan.estimated_rows}};
}

json::Value to_json(const IndexReport::Scans& scans) {
  return json::Object{{"count", scans.count}, {"tables", scans.tables}};
}

json::Value to_json(const IndexReport& index) {
  return json::Object{{"bytes", index.bytes},
                      {"building", to_json(index.building)},
                      {"repairing", to_json(index.repairing)}};
}

json::Value to_json(const JobReport& job) {
  const json::Value null;
  return json::Object{
      {"id", job.id},
      {"description", job.description},
      {"status", to_text(job.status)},
      {"running_status", job.running_status},
      {"source", job.source},
      {"sink_uri", job.sink_uri},
      {"tables", job.tables},
      {"format", job.format},
      {"created", to_text(job.created)},
      {"modified", to_text(job.modified)},
      {"finished", job.finished ? to_text(*job.finished) : null},
      {"error", job.error},
      {"fix", job.fix},
      {"awaits_answer", job.awaits_answer},
      {"decisions", job.decisions},
      {"high_water", job.high_water ? job.high_water->text() : null},
      {"position", job.position},
      {"checkpoint_age_seconds", in_seconds(job.checkpoint_age)},
      {"retention_left_seconds", in_seconds(job.retention_left)},
      {"lag_seconds", in_seconds(job.lag)},
      {"scan", job.scan ? to_json(*job.scan) : null},
      {"scans_left", job.scans_left},
      {"cascade_index", job.index ? to_json(*job.index) : null},
      {"rows", job.rows},
      {"cascaded_rows", job.cascaded_rows},
      {"dead_letters", job.dead_letters},
      {"bytes", job.bytes},
      {"errors", job.errors},
      {"rows_per_second", job.recent.empty() ? 0.0 : job.recent.back().rows_per_second},
      {"recent", to_json(job.recent)},
      {"node_id", job.node_id != 0 ? job.node_id : null},
  };
}

}  // namespace

std::string jobs_json(Service& service) {
  json::Array jobs;
  for (const JobReport& job : service.jobs()) jobs.push_back(to_json(job));
  return json::Object{{"jobs", jobs}}.line();
}

std::string history_json(Service& service, std::uint64_t job_id) {
  return json::Object{{"samples", to_json(service.history(job_id))}}.line();
}

std::string sources_json(Service& service) {
  json::Array sources;
  for (const SourceReport& source : service.sources()) {
    sources.push_back(json::Object{{"name", source.name},
                                   {"address", source.address},
                                   {"database", source.database},
                                   {"is_up", source.is_up},
                                   {"error", source.error},
                                   {"retention_seconds", in_seconds(source.retention)}});
  }
  return json::Object{{"sources", sources}}.line();
}

std::string nodes_json(Service& service) {
  json::Array nodes;
  for (const NodeReport& node : service.nodes()) {
    nodes.push_back(json::Object{{"id", node.id},
                                 {"name", node.name},
                                 {"started", to_text(node.started)},
                                 {"is_leaving", node.is_leaving},
                                 {"is_this", node.is_this},
                                 {"running_jobs", node.running_jobs}});
  }
  return json::Object{{"nodes", nodes}}.line();
}

std::string tables_json(Service& service, const std::string& source, const std::stop_token& stop) {
  json::Array tables;
  for (const TableName& name : service.tables(source, stop)) {
    tables.push_back(json::Object{{"database", name.database}, {"table", name.table}});
  }
  return json::Object{{"tables", tables}}.line();
}

}  // namespace tailrace
