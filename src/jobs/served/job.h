#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "jobs/changefeed.h"
#include "jobs/served/connections.h"
#include "jobs/served/jobs.h"

namespace tailrace::served {

inline constexpr Duration sample_period = std::chrono::seconds{2};

// One job of a server, and the thread that runs its feed. Safe from any thread; statements about
// one job take turns. A status is stored before it is acted on, so a crash cannot undo it.
class ServedJob {
 public:
  // Does not start the job.
  ServedJob(JobStore& store, const Connections& connections, const Job& stored);
  // Waits for the feed to commit and stop.
  ~ServedJob();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] JobRecord record() const;

  // Starts the thread if the job is `running`, or has ended with output left to publish.
  void start();
  void ask_to_stop();
  // Stops the job on this node for good and waits, so that another node can take it.
  void retire();
  // A job also retires after a write to a shared store fails, as its stored state is then unknown.
  // It must be released, and read anew by whichever node takes it.
  [[nodiscard]] bool is_retired() const;

  // Throws UsageError if the status forbids the order, and JobElsewhere once retired.
  void execute(const Order& order, const std::stop_token& stop);
  void await_end(const std::stop_token& stop);

  [[nodiscard]] JobReport report() const;
  void take_sample();
  [[nodiscard]] std::vector<JobSample> history() const;

 private:
  // A FeedSetup, with the source and the store that it points to.
  struct Parts {
    std::unique_ptr<Source> source;
    std::unique_ptr<FeedStore> store;
    FeedSetup setup;
  };

  void pause(const std::string& reason, const std::stop_token& stop);
  void resume(Answer answer, const std::stop_token& stop);
  void cancel(const std::stop_token& stop);
  void rescan(const std::vector<TablePattern>& tables, const std::stop_token& stop);
  void alter(const AlterChangefeed& statement, const std::stop_token& stop);
  void restart(const std::stop_token& stop);

  [[nodiscard]] Changefeed changefeed() const;
  [[nodiscard]] Parts parts(const std::stop_token& stop) const;
  void require_own_folder();
  void start_thread();
  void run(const std::stop_token& stop, const std::stop_token& at_boundary);
  void run_to_end(const std::stop_token& stop, const std::stop_token& at_boundary);
  void settle(const std::stop_token& stop);
  void end_with(JobStatus status, const Error* error, bool awaits_answer = false);
  void stop_at_boundary();
  bool await_thread(const std::stop_token& stop, Duration timeout);
  void while_stopped(const std::stop_token& stop, const std::function<void()>& work);
  void store_answer(Answer answer, std::optional<std::vector<TablePattern>> rescanned,
                    const std::stop_token& stop);
  void note_failed_write();
  void update(const std::function<bool(JobRecord&)>& change);
  [[nodiscard]] std::vector<std::string> sink_topics(const std::vector<std::string>& topics) const;
  void require_live(std::string_view verb) const;

  JobStore& store_;
  const Connections& connections_;
  const std::uint64_t id_;
  const std::shared_ptr<FeedMonitor> monitor_ = std::make_shared<FeedMonitor>();

  std::mutex statement_mutex_;
  std::mutex update_mutex_;  // Keeps the stored record and `record_` in step.

  mutable std::mutex mutex_;  // For all below. Never held during I/O.
  std::condition_variable_any changed_;
  JobDefinition definition_;
  JobRecord record_;
  std::vector<std::string> decisions_;
  std::deque<JobSample> samples_;
  std::uint64_t sampled_rows_ = 0;
  bool is_thread_busy_ = false;
  bool is_retired_ = false;
  std::stop_source stop_;
  std::stop_source stop_at_boundary_;

  std::thread thread_;
};

// For a job that leaves `sink` for good: publishes what its checkpoint counts as delivered, and
// discards what else it has staged. Its feed must not be running.
void settle_output(const SinkPlan& sink, const FeedOptions& options, JobStore& store,
                   std::uint64_t job_id, const std::stop_token& stop);

// Stores all of an ALTER CHANGEFEED or none of it, and returns the job as it now is. The job's
// feed must not be running, and the statement's tables must be qualified.
[[nodiscard]] Job alter_job(JobStore& store, std::uint64_t job_id, const AlterChangefeed& statement,
                            const Connections& connections, const std::stop_token& stop);

// The nodes of a cluster know that they share an external I/O directory by its random id, in the
// file `.tailrace-id`. This gives the folder an id if it has none. Throws Error.
[[nodiscard]] std::string folder_id(const std::filesystem::path& folder);
// Throws Error if the folder has another id, or none.
void require_folder_id(const std::filesystem::path& folder, const std::string& id);

}  // namespace tailrace::served
