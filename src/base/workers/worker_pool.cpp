#include "base/workers/worker_pool.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace tailrace {

WorkerPool::WorkerPool(unsigned workers, Scheduler scheduler)
    : workers_{workers}, scheduler_{std::move(scheduler)} {}

WorkerPool::~WorkerPool() {
  update([this] { is_closing_ = true; });
  closing_.request_stop();
}

void WorkerPool::post(Task task, unsigned worker) {
  if (scheduler_) {
    return scheduler_([this, task = std::move(task), closing = closing_.get_token()] {
      if (!closing.stop_requested() && !failure_) run(task, 0);
    });
  }
  update([&] {
    posted_.push_back({std::move(task), worker});
    ++unfinished_;
    const std::size_t wanted = worker != any_worker ? worker + 1 : unfinished_;
    while (threads_.size() < std::min<std::size_t>(wanted, workers_)) {
      threads_.emplace_back(log::in_this_job([this, own = threads_.size()] { work(own); }));
    }
  });
}

void WorkerPool::update(const std::function<void()>& change) {
  const std::lock_guard lock{mutex_};
  change();
  changed_.notify_all();
}

bool WorkerPool::wait(const std::function<bool()>& condition, Deadline deadline) {
  std::unique_lock lock{mutex_};
  const bool is_met =
      changed_.wait_until(lock, deadline, [&] { return failure_ || is_closing_ || condition(); });
  if (failure_) std::rethrow_exception(failure_);
  if (is_closing_) throw Stopped{};
  return is_met;
}

void WorkerPool::work(unsigned worker) {
  const auto next = [&] {
    return std::ranges::find_if(posted_, [&](const Posted& each) {
      return each.worker == worker || each.worker == any_worker;
    });
  };
  for (std::unique_lock lock{mutex_};; --unfinished_) {
    changed_.wait(lock, [&] { return is_closing_ || failure_ || next() != posted_.end(); });
    if (is_closing_ || failure_) return;
    const auto taken = next();
    Task task = std::move(taken->task);
    posted_.erase(taken);
    lock.unlock();
    run(std::exchange(task, {}), worker);
    lock.lock();
  }
}

void WorkerPool::run(const Task& task, unsigned worker) try { task(worker); } catch (...) {
  update([this] {
    if (!failure_) failure_ = std::current_exception();
  });
  if (on_failure) on_failure();
}

}  // namespace tailrace
