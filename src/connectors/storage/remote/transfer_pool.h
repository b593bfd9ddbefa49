#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "base/workers/worker_pool.h"

namespace tailrace {

// Runs a store's requests side by side, so that their round trips overlap with each other and with
// the feed's own work. Tasks start in the order posted, so one may wait for an earlier one. After a
// task has thrown, `post` and the waits throw its error, until `reset`.
class TransferPool {
 public:
  static constexpr unsigned usual_workers = 16;
  // What the unfinished tasks may hold.
  static constexpr std::size_t most_held_bytes = 32 << 20;

  // With no workers, each task runs inside `post`.
  explicit TransferPool(unsigned workers) : workers_{workers} { reset(); }

  // These three are for the owner's thread. `post` first waits for room.
  void post(std::size_t held_bytes, std::function<void()> task);
  void wait_for_all();
  // Drops the tasks that have not started, and waits for the others.
  void reset();

  // As WorkerPool's.
  void update(const std::function<void()>& change) { threads_->update(change); }
  void wait(const std::function<bool()>& condition) { threads_->wait(condition); }

 private:
  unsigned workers_;
  std::size_t unfinished_ = 0;
  std::size_t held_bytes_ = 0;
  // Tasks go through this, as they still use the pool while `owned_` is letting go of it.
  WorkerPool* threads_ = nullptr;
  std::optional<WorkerPool> owned_;
};

}  // namespace tailrace
