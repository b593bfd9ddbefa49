#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "jobs/changefeed.h"
#include "jobs/served/connections.h"
#include "jobs/served/job_record.h"
#include "jobs/served/order.h"

namespace tailrace::served {

inline constexpr Duration sample_period = std::chrono::seconds{2};

// One job of a server, and the thread that runs its feed. Safe from any thread; statements about
// one job take turns. A status is stored before it is acted on, so a crash cannot undo it.
class ServedJob {
 public:
  // Not yet running.
  ServedJob(JobStore& store, const Connections& connections, const Job& stored);
  // Waits for the feed to commit and stop.
  ~ServedJob();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] JobRecord record() const;

  // If its status is `running`, or its end is yet to be settled.
  void start();
  void ask_to_stop();
  // Stops it for good, so that another node can have it. Waits for that.
  void retire();
  // It also retires by itself when it cannot know what a shared store holds of it. It must then be
  // given up, and read anew by whichever node takes it.
  [[nodiscard]] bool is_retired() const;

  // Throws UsageError if the status forbids it, and JobElsewhere once it is retired.
  void obey(const Order& order, const std::stop_token& stop);
  void await_end(const std::stop_token& stop);

  [[nodiscard]] JobReport report() const;
  void take_sample();
  [[nodiscard]] std::vector<JobSample> history() const;

 private:
  // A setup, with what it points to.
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
  bool await_thread(const std::stop_token& stop, Duration patience);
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

}  // namespace tailrace::served
