#include "feed/position_waiters.h"

#include "base/error.h"

namespace tailrace {

PositionWaiters::Attachment::Attachment(PositionWaiters& waiters, Stream& stream)
    : waiters_{waiters} {
  const std::lock_guard lock{waiters_.mutex_};
  waiters_.stream_ = &stream;
}

PositionWaiters::Attachment::~Attachment() {
  const std::lock_guard lock{waiters_.mutex_};
  waiters_.stream_ = nullptr;
}

std::optional<Position> PositionWaiters::await(const Coordinate& target, Deadline deadline,
                                               const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto waiter = waiters_.insert(waiters_.end(), {target});
  is_awaited_ = true;
  if (stream_ != nullptr) stream_->wake();
  passed_.wait_until(lock, stop, deadline, [&] { return waiter->reached.has_value(); });
  std::optional<Position> reached = std::move(waiter->reached);
  waiters_.erase(waiter);
  is_awaited_ = !waiters_.empty();
  if (!reached && stop.stop_requested()) throw Stopped{};
  return reached;
}

void PositionWaiters::pass(const Stream& stream, const std::function<void()>& commit) {
  std::unique_lock lock{mutex_};
  bool is_due = false;
  for (Waiter& waiter : waiters_) {
    waiter.is_being_committed = !waiter.reached && stream.has_reached(waiter.target);
    is_due |= waiter.is_being_committed;
  }
  if (!is_due) return;
  lock.unlock();
  commit();
  lock.lock();
  for (Waiter& waiter : waiters_) {
    if (waiter.is_being_committed) waiter.reached = stream.position();
  }
  passed_.notify_all();
}

}  // namespace tailrace
