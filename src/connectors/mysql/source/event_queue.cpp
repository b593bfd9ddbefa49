#include "connectors/mysql/source/event_queue.h"

#include <thread>
#include <utility>

namespace tailrace::mysql {
namespace {

constexpr std::size_t batch_bytes = 512 << 10;
// Being woken for each small event costs more than decoding it, so we let a few gather first.
constexpr Duration gathering_time = std::chrono::microseconds{100};

}  // namespace

bool EventQueue::push(Buffer& batch) {
  std::unique_lock lock{mutex_};
  has_room_.wait(lock, [&] {
    return abandoned_ || filling_.empty() || filling_.size() + batch.size() <= batch_bytes;
  });
  if (abandoned_) return false;
  const bool was_empty = filling_.empty();
  was_empty ? filling_.swap(batch) : filling_.append(batch.view());
  batch.clear();
  lock.unlock();
  if (was_empty) has_news_.notify_one();
  return true;
}

void EventQueue::close(std::exception_ptr failure) {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  failure_ = std::move(failure);
  has_news_.notify_one();
}

void EventQueue::abandon() {
  const std::lock_guard lock{mutex_};
  abandoned_ = true;
  has_room_.notify_one();
}

void EventQueue::wake() {
  const std::lock_guard lock{mutex_};
  woken_ = true;
  has_news_.notify_one();
}

bool EventQueue::take_batch(Deadline deadline) {
  const bool was_flowing = !draining_.empty();
  draining_.clear();
  std::unique_lock lock{mutex_};
  const auto has_news = [&] { return !filling_.empty() || closed_ || woken_; };
  if (was_flowing && !has_news()) {
    lock.unlock();
    std::this_thread::sleep_for(gathering_time);
    lock.lock();
  }
  if (!has_news() && deadline > Steady::now()) has_news_.wait_until(lock, deadline, has_news);
  if (filling_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    ended_ = closed_;
    woken_ = false;
    return false;
  }
  filling_.swap(draining_);
  lock.unlock();
  has_room_.notify_one();
  unread_ = ByteReader{draining_.view()};
  return true;
}

}  // namespace tailrace::mysql
