#include "jobs/served/job_list.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "feed/feed.h"

namespace tailrace::served {
namespace {

constexpr std::size_t max_live_jobs = 1000;
constexpr std::chrono::days ended_jobs_kept{14};
constexpr Duration stray_files_period = std::chrono::minutes{10};

// Two equal statements are two jobs here, unlike under `run`.
std::string unique_identity() {
  std::random_device random;
  return fmt::format("served {:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// `stored` has the jobs of a cluster's other nodes too.
void check_destination(const Changefeed& feed, const std::string& sink_uri,
                       const std::vector<Job>& stored) {
  for (const Job& job : stored) {
    if (job.definition.served.empty()) continue;
    const JobRecord record = JobRecord::parse(job.definition.served);
    if (has_ended(record.status) || record.shown_sink_uri != feed.sink.redacted) continue;
    if (feed.sink.has_secret_path && record.sink_uri != sink_uri) continue;
    feed.refuse_tables_of(job, fmt::format("job {}", job.id),
                          "to add tables to that job, pause it and use ALTER CHANGEFEED");
    if (record.tables != table_list(feed.tables)) continue;
    log::warn("job {} already writes tables of these names to this sink", job.id);
  }
}

}  // namespace

JobList::JobList(JobStore& store, const Connections& connections, std::string name)
    : store_{store},
      connections_{connections},
      self_{.name = std::move(name), .started = wall_now()},
      housekeeper_{[this](const std::stop_token& stop) { run_housekeeping(stop); }} {}

JobList::~JobList() {
  housekeeper_ = {};
  for (const auto& job : jobs_) job->ask_to_stop();
}

void JobList::adopt(const Job& stored) {
  if (const std::lock_guard lock{mutex_}; being_created_.contains(stored.definition.identity))
    return;
  if (find(stored.id)) return;
  if (stored.definition.served.empty()) {
    log::warn("leaving alone a job of tailrace run: {}", stored.definition.description);
  } else if (stored.checkpoint.empty()) {
    store_.remove(stored.id);  // Its CREATE never returned.
  } else {
    add(stored);
  }
}

void JobList::retire(std::uint64_t job_id) {
  const std::shared_ptr<ServedJob> job = find(job_id);
  if (!job) return;
  job->retire();
  const std::lock_guard lock{mutex_};
  std::erase(jobs_, job);
}

void JobList::add(const Job& stored) {
  auto job = std::make_shared<ServedJob>(store_, connections_, stored);
  job->start();
  const std::lock_guard lock{mutex_};
  jobs_.push_back(std::move(job));
}

void JobList::check_room() const {
  const auto live = static_cast<std::size_t>(std::ranges::count_if(
      all(), [](const auto& job) { return !has_ended(job->record().status); }));
  if (live < max_live_jobs) return;
  throw UsageError{fmt::format("this server has {} jobs, which is its limit", live),
                   Fix{"cancel some, or give one job several tables"}};
}

std::uint64_t JobList::create(const Changefeed& feed, const std::string& sink_uri,
                              const std::string& source_name, Source& source,
                              const std::stop_token& stop) {
  check_room();
  const std::vector<Job> stored = store_.jobs();
  check_destination(feed, sink_uri, stored);
  const WallTime now = wall_now();
  JobDefinition definition = feed.definition;
  definition.identity = unique_identity();
  definition.served = JobRecord{.source = source_name,
                                .tables = table_list(feed.tables),
                                .sink_uri = sink_uri,
                                .shown_sink_uri = feed.sink.redacted,
                                .created = now,
                                .modified = now}
                          .bytes();
  FeedSetup setup = feed.setup(stored, stop);
  const auto end_creation = [&](JobList* /*list*/) {
    const std::lock_guard lock{mutex_};
    being_created_.erase(definition.identity);
  };
  const std::unique_ptr<JobList, decltype(end_creation)> creation{this, end_creation};
  {
    const std::lock_guard lock{mutex_};
    being_created_.insert(definition.identity);
  }
  const std::uint64_t id = store_.define(definition);
  try {
    const std::unique_ptr<FeedStore> feed_store = store_.feed_store(id);
    setup.source = &source;
    setup.store = feed_store.get();
    create_feed(std::move(setup));
  } catch (...) {
    store_.remove(id);
    throw;
  }
  source.rest();
  log::info("job {}: {}", id, definition.description);
  add(store_.job(id));
  return id;
}

std::vector<std::shared_ptr<ServedJob>> JobList::all() const {
  const std::lock_guard lock{mutex_};
  return jobs_;
}

std::shared_ptr<ServedJob> JobList::find(std::uint64_t id) const {
  const std::lock_guard lock{mutex_};
  const auto found = std::ranges::find(jobs_, id, &ServedJob::id);
  return found == jobs_.end() ? nullptr : *found;
}

std::shared_ptr<ServedJob> JobList::get(std::uint64_t id) const {
  if (auto job = find(id)) return job;
  throw JobElsewhere{id};
}

std::map<std::uint64_t, JobRecord> JobList::records() {
  std::map<std::uint64_t, JobRecord> records;
  for (const auto& job : all()) records[job->id()] = job->record();
  return records;
}

std::vector<JobReport> JobList::reports() {
  std::vector<JobReport> reports;
  for (const auto& job : all()) reports.push_back(job->report());
  return reports;
}

std::vector<JobSample> JobList::history(std::uint64_t job_id) {
  const std::shared_ptr<ServedJob> job = find(job_id);
  return job ? job->history() : std::vector<JobSample>{};
}

std::vector<NodeReport> JobList::nodes() {
  NodeReport self = self_;
  for (const auto& job : all())
    self.running_jobs += job->record().status == JobStatus::running ? 1 : 0;
  return {self};
}

void JobList::run_housekeeping(const std::stop_token& stop) {
  for (Deadline next_sweep; !stop.stop_requested();) {
    try {
      sleep_for(sample_period, stop);
      for (const auto& job : all()) job->take_sample();
      forget_old_jobs();
      if (Steady::now() < next_sweep) continue;
      next_sweep = Steady::now() + stray_files_period;
      store_.remove_stray_files();
    } catch (const Stopped&) {
      return;
    } catch (const Error& error) {
      log::warn("an old job or its files could not be removed: {}", error.what());
    }
  }
}

void JobList::forget_old_jobs() {
  for (const auto& job : all()) {
    const std::optional<WallTime> finished = job->record().finished;
    if (!finished || wall_now() - *finished < ended_jobs_kept) continue;
    if (is_unsettled(job->record())) {
      log::warn("job {} is being forgotten, and its last commit may never have been published",
                job->id());
    }
    {
      const std::lock_guard lock{mutex_};
      std::erase(jobs_, job);
    }
    store_.remove(job->id());
  }
}

}  // namespace tailrace::served
