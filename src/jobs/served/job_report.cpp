// ServedJob's reports and samples.

#include <fmt/core.h>
#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "jobs/served/job.h"

namespace tailrace::served {
namespace {

constexpr std::size_t kept_samples = 300;
constexpr std::ptrdiff_t recent_samples = 60;

double seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

std::string tables_of(const IndexReport::Scans& scans) {
  const std::uint64_t more = scans.count - scans.tables.size();
  return join(scans.tables, ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string activity_of_index(const JobReport& job) {
  if (!job.index || job.status != JobStatus::running || !job.error.empty()) return "";
  std::string text;
  if (job.index->repairing.count != 0)
    text += "; repairing the index of cascades for " + tables_of(job.index->repairing);
  if (job.index->building.count != 0)
    text += "; building the index of cascades for " + tables_of(job.index->building);
  return text;
}

std::string activity_of(const JobReport& job, const std::string& reason) {
  if (job.status == JobStatus::paused) {
    return job.error.empty() ? reason : "paused: " + job.error;
  }
  if (job.status != JobStatus::running) return "";
  if (!job.error.empty()) return "retrying: " + job.error;
  if (job.scan) return fmt::format("scanning {}: {} rows", job.scan->table.text(), job.scan->rows);
  if (!job.high_water) return "running";
  const std::int64_t wall = job.high_water->wall.time_since_epoch().count();
  return fmt::format("running: resolved={}.{:09},{}", wall / 1'000'000'000, wall % 1'000'000'000,
                     job.high_water->logical);
}

JobStatus shown_status(JobStatus stored, bool is_thread_busy, bool has_error) {
  if (!is_thread_busy || has_error) return stored;
  if (stored == JobStatus::paused) return JobStatus::pause_requested;
  return stored == JobStatus::canceled ? JobStatus::cancel_requested : stored;
}

}  // namespace

std::vector<std::string> ServedJob::sink_topics(const std::vector<std::string>& topics) const try {
  if (record().sink_uri.empty()) return {};
  const SinkPlan plan = changefeed().plan;
  if (!plan.topics_of) return {};

  std::set<std::string> names;
  for (const std::string& topic : topics) {
    const Cut table = cut(topic, '.');
    names.merge(
        plan.topics_of({std::string{table.before}, std::string{table.after.value_or("")}}, topic));
  }
  return {names.begin(), names.end()};
} catch (const Error&) {
  return {};  // The job itself reports the error.
}

JobReport ServedJob::report() const {
  const FeedMonitor::View view = monitor_->view();
  std::vector<std::string> topics = sink_topics(*view.topics);
  const std::lock_guard lock{mutex_};
  const auto format = definition_.options.find("format");
  JobReport job{
      .id = id_,
      .description = definition_.description,
      .status = shown_status(record_.status, is_thread_busy_, !record_.error.empty()),
      .source = record_.source,
      .sink_uri = record_.shown_sink_uri,
      .topics = std::move(topics),
      .format = format == definition_.options.end() ? "json" : lower_case(format->second.value()),
      .created = record_.created,
      .modified = record_.modified,
      .finished = record_.finished,
      .error = record_.error,
      .fix = record_.fix,
      .awaits_answer = record_.awaits_answer,
      .decisions = decisions_,
      .high_water = view.high_water,
      .position = view.position,
      .rows = monitor_->rows(),
      .cascaded_rows = monitor_->cascaded_rows(),
      .dead_letters = monitor_->dead_letters(),
      .bytes = monitor_->bytes(),
      .errors = view.errors,
      .recent = {samples_.end() - std::min(std::ssize(samples_), recent_samples), samples_.end()}};
  if (const auto label = definition_.options.find("metrics_label");
      label != definition_.options.end())
    job.metrics_label = label->second.value_or("");
  for (const TablePattern& table : parse_tables(record_.tables, "")) {
    job.tables.push_back(table.text());
  }
  if (record_.status == JobStatus::running && view.error) {
    job.error = view.error->what();
    job.fix = view.error->fix().text;
  }
  if (!has_ended(record_.status)) {
    job.lag = monitor_->lag();
    job.read_up_to = view.clock.wall;
    job.checkpoint_age = view.committed_at ? Steady::now() - *view.committed_at
                                           : std::max(wall_now() - view.clock.wall, Duration{});
    job.scan = view.scan;
    job.scans_left = view.scans_left;
    job.index = view.index;
  }
  job.running_status = is_unsettled(record_)
                           ? "its last commit may not be published yet"
                           : activity_of(job, record_.reason) + activity_of_index(job);
  return job;
}

void ServedJob::take_sample() {
  const std::uint64_t rows = monitor_->rows();
  JobSample sample{.time = wall_now(), .lag_seconds = seconds(monitor_->lag())};
  const std::lock_guard lock{mutex_};
  if (has_ended(record_.status) && rows == sampled_rows_) return;
  const Duration period = samples_.empty() ? sample_period : sample.time - samples_.back().time;
  sample.rows_per_second = static_cast<double>(rows - sampled_rows_) /
                           seconds(std::max<Duration>(period, sample_period / 2));
  sampled_rows_ = rows;
  samples_.push_back(sample);
  if (samples_.size() > kept_samples) samples_.pop_front();
}

std::vector<JobSample> ServedJob::history() const {
  const std::lock_guard lock{mutex_};
  return {samples_.begin(), samples_.end()};
}

}  // namespace tailrace::served
