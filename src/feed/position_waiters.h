#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <stop_token>

#include "feed/stream.h"

namespace tailrace {

// Lets other threads wait until a feed has delivered all up to a coordinate. The feed then commits
// at once, whatever its schedule.
class PositionWaiters {
 public:
  // While it lives, waiters wake `stream`.
  class Attachment {
   public:
    Attachment(PositionWaiters& waiters, Stream& stream);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment();

   private:
    PositionWaiters& waiters_;
  };

  // Returns the position that was committed, or nothing at the deadline. Throws Stopped.
  [[nodiscard]] std::optional<Position> await(const Coordinate& target, Deadline deadline,
                                              const std::stop_token& stop);

  // For the feed, between transactions.
  [[nodiscard]] bool is_awaited() const { return is_awaited_.load(std::memory_order_relaxed); }
  void pass(const Stream& stream, const std::function<void()>& commit);

 private:
  struct Waiter {
    Coordinate target;
    bool is_being_committed = false;
    std::optional<Position> reached;
  };

  std::mutex mutex_;
  std::condition_variable_any passed_;
  std::list<Waiter> waiters_;
  std::atomic<bool> is_awaited_ = false;
  Stream* stream_ = nullptr;
};

}  // namespace tailrace
