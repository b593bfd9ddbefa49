#include <prometheus/text_serializer.h>

#include <algorithm>
#include <boost/json/parse.hpp>

#include "base/text/text.h"
#include "server/json.h"
#include "server/reports.h"

namespace tailrace {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::size_t max_label_bytes = 512;

// One byte that is not UTF-8 would fail the whole scrape. Our JSON writer replaces such bytes.
std::string label_text(std::string_view text) {
  const std::string quoted = json::Value{text.substr(0, max_label_bytes)}.line();
  return std::string{boost::json::parse(quoted).as_string()};
}

Labels with(Labels labels, const char* name, std::string_view value) {
  labels.push_back({name, label_text(value)});
  return labels;
}

class Metrics {
 public:
  // A name that ends in `_total` makes a counter.
  void add(const std::string& name, const char* help, const Labels& labels,
           std::optional<double> value) {
    if (!value) return;
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      using enum prometheus::MetricType;
      family = families_.insert(family, {name, help, name.ends_with("_total") ? Counter : Gauge});
    }
    family->metric.push_back({.label = labels, .counter = {*value}, .gauge = {*value}});
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer{}.Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_index(Metrics& metrics, const Labels& id, const IndexReport& index) {
  metrics.add("tailrace_job_cascade_index_bytes", "The size of its index of cascades.", id,
              index.bytes);
  const auto add_scans = [&](std::string_view state, const IndexReport::Scans& scans) {
    const Labels labels = with(id, "state", state);
    metrics.add("tailrace_job_cascade_index_tables",
                "Tables for which the index is being built or repaired.", labels, scans.count);
    for (const std::string& table : scans.tables) {
      metrics.add("tailrace_job_cascade_index_table_info", "1 for the first few of those tables.",
                  with(labels, "table", table), 1);
    }
  };
  add_scans("building", index.building);
  add_scans("repairing", index.repairing);
}

void add_job(Metrics& metrics, const JobReport& job) {
  // Prometheus keeps the label `job` for itself.
  Labels id = with({}, "job_id", std::to_string(job.id));
  if (!job.metrics_label.empty()) id = with(id, "scope", job.metrics_label);
  metrics.add("tailrace_job_info", "Always 1; the labels say what the job reads.",
              with(with(id, "source", job.source), "tables", join(job.tables, ",")), 1);
  metrics.add("tailrace_job_status", "1 for the status that the job has.",
              with(id, "status", to_text(job.status)), 1);
  metrics.add("tailrace_job_lag_seconds", "How far its reading is behind the source's commits.", id,
              in_seconds(job.lag));
  metrics.add("tailrace_job_rows_total", "Rows written.", id, job.rows);
  metrics.add("tailrace_job_cascaded_rows_total",
              "Rows written for cascades that the log leaves out.", id, job.cascaded_rows);
  metrics.add("tailrace_job_dead_letters_total",
              "Rows that the sink has refused, written to dead_letters.", id, job.dead_letters);
  metrics.add("tailrace_job_bytes_total", "Bytes of messages written.", id, job.bytes);
  metrics.add("tailrace_job_errors_total", "Errors, retried ones too.", id, job.errors);
  if (!job.error.empty()) {
    metrics.add("tailrace_job_error_info", "1 while an error holds the job up.",
                with(id, "error", job.error), 1);
  }
  metrics.add("tailrace_job_checkpoint_age_seconds", "The age of its last checkpoint.", id,
              in_seconds(job.checkpoint_age));
  metrics.add("tailrace_job_retention_left_seconds",
              "How long until the source may purge the binlog that the job needs.", id,
              in_seconds(job.retention_left));
  metrics.add("tailrace_job_scans_left", "Tables whose scan is not finished.", id, job.scans_left);
  if (job.index) add_index(metrics, id, *job.index);
  if (job.scan) {
    const Labels table = with(id, "table", job.scan->table.text());
    metrics.add("tailrace_job_scan_rows", "Rows delivered by the scan in progress.", table,
                job.scan->rows);
    metrics.add("tailrace_job_scan_estimated_rows", "The source's estimate of that table's rows.",
                table, job.scan->estimated_rows);
  }
}

void add_source(Metrics& metrics, const SourceReport& source) {
  const Labels name = with({}, "source", source.name);
  metrics.add("tailrace_source_up", "1 if the source answers.", name, source.is_up ? 1 : 0);
  metrics.add("tailrace_source_retention_seconds", "How long the source keeps its binlog.", name,
              in_seconds(source.retention));
}

}  // namespace

std::string metrics_text(std::span<const JobReport> jobs, std::span<const SourceReport> sources) {
  Metrics metrics;
  using enum JobStatus;
  for (const JobStatus status :
       {running, pause_requested, paused, cancel_requested, canceled, failed, succeeded}) {
    metrics.add("tailrace_jobs", "How many jobs have each status.",
                with({}, "status", to_text(status)),
                std::ranges::count(jobs, status, &JobReport::status));
  }
  for (const JobReport& job : jobs) add_job(metrics, job);
  for (const SourceReport& source : sources) add_source(metrics, source);
  return metrics.text();
}

}  // namespace tailrace
