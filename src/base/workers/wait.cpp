#include "base/workers/wait.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "base/error.h"

namespace tailrace {

void sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, duration, [] { return false; });
  if (stop.stop_requested()) throw Stopped{};
}

Duration Backoff::next() {
  const Duration wait = next_;
  next_ = std::min(2 * next_, longest_);
  std::random_device random;
  return wait - Duration{std::uniform_int_distribution<Duration::rep>{0, wait.count() / 4}(random)};
}

}  // namespace tailrace
