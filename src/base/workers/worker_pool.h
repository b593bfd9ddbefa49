#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/workers/wait.h"

namespace tailrace {

// Runs tasks in the order posted, on threads that start when they are needed and log for the
// owner's job. The first task that throws ends the pool: no other starts, and `check` and `wait`
// throw its error. Destroy the pool before what its tasks use.
class WorkerPool {
 public:
  using Task = std::function<void(unsigned worker)>;
  // Stands in for the threads, so that a simulation decides when each task runs.
  using Scheduler = std::function<void(std::function<void()>)>;
  static constexpr unsigned any_worker = -1;

  explicit WorkerPool(unsigned workers, Scheduler scheduler = {});
  // Drops the tasks that have not started, and waits for the others.
  ~WorkerPool();

  // Called from the owner's thread only.
  void post(Task task, unsigned worker = any_worker);
  // Stopped when the pool is destroyed.
  [[nodiscard]] std::stop_source closing() const { return closing_; }
  // `on_failure` is called on the thread whose task threw, once `check` would throw.
  std::function<void()> on_failure;

  // The rest are safe from any thread. `change` and `condition` run under the pool's lock, which
  // thereby guards what the owner and the tasks share.

  void update(const std::function<void()>& change);
  // Returns false at the deadline. Throws Stopped once the pool is closing.
  bool wait(const std::function<bool()>& condition, Deadline deadline = Deadline::max());
  void check() {
    wait([] { return true; });
  }

 private:
  struct Posted {
    Task task;
    unsigned worker;
  };

  void work(unsigned worker);
  void run(const Task& task, unsigned worker);

  unsigned workers_;
  Scheduler scheduler_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Posted> posted_;
  std::size_t unfinished_ = 0;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace tailrace
