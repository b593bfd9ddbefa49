#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/workers/wait.h"

namespace tailrace::mysql {

// A semaphore, first come first served. Safe from any thread.
class Slots {
 public:
  struct Limits {
    std::size_t usual = 0;
    // A slot held for this long no longer counts as one of the usual, so that a few holders who
    // are stuck, on a lock or a sink, do not stop everyone.
    Duration patience{};
    std::size_t most = 0;
  };

  // Gives itself back. Must not outlive the Slots.
  using Slot = std::shared_ptr<void>;

  explicit Slots(Limits limits) : limits_{limits} {}

  // Null if, at `give_up` or later, even the most are taken. Throws Stopped.
  [[nodiscard]] Slot take(const std::stop_token& stop, Deadline give_up = Deadline::max());

 private:
  [[nodiscard]] Deadline next_free() const;
  void call_next();

  Limits limits_;
  std::mutex mutex_;
  std::list<Deadline> taken_at_;  // Oldest first.
  std::list<std::condition_variable_any> queue_;
};

}  // namespace tailrace::mysql
