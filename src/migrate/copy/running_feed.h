#pragma once

#include <thread>

#include "migrate/copy/copy_options.h"

namespace tailrace::migrate {

// A copy's changefeed, on a thread of its own.
class RunningFeed {
 public:
  // `options` and `store` outlive it.
  RunningFeed(const CopyOptions& options, FeedStore& store, const std::stop_token& stop);
  ~RunningFeed();

  // Stopped once the feed has ended, for whatever reason.
  [[nodiscard]] std::stop_token end() const { return end_.get_token(); }
  // Waits for its last commit, and throws what it threw.
  void finish();

  [[nodiscard]] const FeedMonitor& monitor() const { return *setup_.monitor; }
  [[nodiscard]] Milestones& milestones() const { return *setup_.milestones; }

 private:
  std::stop_source stop_;
  std::stop_source end_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::unique_ptr<Source> source_;
  FeedSetup setup_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tailrace::migrate
