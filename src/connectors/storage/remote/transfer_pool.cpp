#include "connectors/storage/remote/transfer_pool.h"

#include <utility>

namespace tailrace {

void TransferPool::post(std::size_t held_bytes, std::function<void()> task) {
  // A task waits behind each that runs, so that no worker has to wait for the owner.
  wait([&] {
    return unfinished_ == 0 ||
           (unfinished_ < 2 * std::size_t{workers_} && held_bytes_ + held_bytes <= most_held_bytes);
  });
  update([&] {
    ++unfinished_;
    held_bytes_ += held_bytes;
  });
  threads_->post([this, held_bytes, task = std::move(task)](unsigned) {
    task();
    update([&] {
      --unfinished_;
      held_bytes_ -= held_bytes;
    });
  });
  threads_->check();
}

void TransferPool::wait_for_all() {
  wait([this] { return unfinished_ == 0; });
}

void TransferPool::reset() {
  owned_.reset();
  unfinished_ = held_bytes_ = 0;
  WorkerPool::Scheduler at_once;
  if (workers_ == 0) at_once = [](const std::function<void()>& task) { task(); };
  threads_ = &owned_.emplace(workers_, std::move(at_once));
}

}  // namespace tailrace
