#pragma once

#include <mutex>
#include <thread>

#include "copy/copy_options.h"

namespace tailrace::migrate {

// A copy's changefeed, on a thread of its own.
class RunningFeed {
 public:
  // `options` and `store` outlive it.
  RunningFeed(const CopyOptions& options, FeedStore& store, const std::stop_token& stop);
  ~RunningFeed();

  // The server that the feed reads, or expects to.
  struct Stay {
    const mysql::ServerAddress& server;  // One of those in `options`.
    std::stop_token end;  // Stopped before the feed reads another server, or once it has ended.
  };
  [[nodiscard]] Stay stay() const;
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // Stops the feed, waits for its last commit, and throws what the feed threw.
  void finish();

  [[nodiscard]] const FeedMonitor& monitor() const { return *setup_.monitor; }
  [[nodiscard]] PositionWaiters& waiters() const { return *setup_.waiters; }

 private:
  void move_to(const mysql::ServerAddress& server);

  const std::vector<mysql::ServerAddress>& servers_;
  mutable std::mutex mutex_;  // For the next two.
  const mysql::ServerAddress* server_;
  std::stop_source stay_;
  std::atomic<bool> has_ended_ = false;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::unique_ptr<Source> source_;
  FeedSetup setup_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tailrace::migrate
