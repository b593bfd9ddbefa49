#pragma once

#include <condition_variable>
#include <mutex>

#include "feed/stream.h"

namespace tailrace {

// Stands in for the log in a feed that only scans: nothing comes, and every coordinate is reached.
class NoStream final : public Stream {
 public:
  Step advance(Deadline deadline) override {
    std::unique_lock lock{mutex_};
    woken_.wait_until(lock, deadline, [&] { return is_woken_; });
    is_woken_ = false;
    return {Step::State::idle};
  }

  void wake() override {
    const std::lock_guard lock{mutex_};
    is_woken_ = true;
    woken_.notify_one();
  }

  [[nodiscard]] Position position() const override { return {}; }
  SourceCheckpoint checkpoint() override { return {}; }
  [[nodiscard]] bool has_reached(const Coordinate&) const override { return true; }
  [[nodiscard]] WallTime lower_time_bound() const override { return {}; }

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
};

}  // namespace tailrace
