#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "sink/mysql/batch.h"
#include "sink/mysql/progress_table.h"
#include "sink/mysql/target.h"

namespace tailrace::mysql {

// Runs the target's transactions, each on one of a few connections with a thread of its own. They
// commit in order, each with its checkpoint. Only those that hold nothing but scanned rows overlap.
// Used from one thread. Once a lane has failed, calls throw its error.
class Lanes {
 public:
  // `target` outlives this.
  Lanes(const Target& target, unsigned count, std::uint64_t job_id, const std::stop_token& stop);
  ~Lanes();

  // These two add to the open transaction. `is_ordered` unless all its rows are scanned.
  void apply(Batch batch, bool is_ordered);
  void execute(std::string sql);  // In an ApplicationZone.
  // Ends the open transaction. Unless it `may_lag`, returns once all are committed.
  void commit(Progress progress, bool may_lag);

 private:
  struct Work {
    std::uint64_t transaction = 0;
    std::uint64_t after = 0;  // The transaction that must have committed first.
    std::size_t bytes = 0;
    std::function<void(Connection&)> run;
    bool commits = false;
  };
  struct Lane {
    std::deque<Work> queue;
    std::jthread thread;
  };

  void submit(Work work, bool is_ordered);
  void await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition);
  void serve(unsigned lane);

  const Target& target_;
  std::uint64_t job_id_;
  std::stop_token feed_stop_;
  std::stop_source closing_;
  unsigned current_ = 0;
  std::uint64_t open_ = 1;
  std::uint64_t last_ordered_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t committed_ = 0;
  std::size_t queued_bytes_ = 0;
  std::exception_ptr failure_;
  std::deque<Lane> lanes_;
};

}  // namespace tailrace::mysql
