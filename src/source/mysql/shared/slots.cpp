#include "source/mysql/shared/slots.h"

#include <iterator>

#include "base/error.h"

namespace tailrace::mysql {

Slots::Slot Slots::take(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto turn = queue_.emplace(queue_.end());
  const auto my_time = [&] { return turn == queue_.begin() ? next_free() : Deadline::max(); };
  for (Deadline time; !stop.stop_requested() && (time = my_time()) > Steady::now();) {
    turn->wait_until(lock, stop, time, [&] { return my_time() != time; });
  }
  queue_.erase(turn);
  call_next();
  if (stop.stop_requested()) throw Stopped{};

  const auto taken = taken_at_.insert(taken_at_.end(), Steady::now());
  lock.unlock();
  return {this, [this, taken](void*) {
            const std::lock_guard returning{mutex_};
            taken_at_.erase(taken);
            call_next();
          }};
}

Deadline Slots::next_free() const {
  if (taken_at_.size() < limits_.usual) return {};
  if (taken_at_.size() >= limits_.most) return Deadline::max();
  return *std::prev(taken_at_.end(), static_cast<std::ptrdiff_t>(limits_.usual)) + limits_.patience;
}

void Slots::call_next() {
  if (!queue_.empty()) queue_.front().notify_one();
}

}  // namespace tailrace::mysql
