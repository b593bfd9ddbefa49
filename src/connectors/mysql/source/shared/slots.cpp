#include "connectors/mysql/source/shared/slots.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"

namespace tailrace::mysql {

Slots::Slot Slots::take(const std::stop_token& stop, Deadline give_up) {
  std::unique_lock lock{mutex_};
  const auto turn = queue_.emplace(queue_.end());
  const auto my_time = [&] { return turn == queue_.begin() ? next_free() : Deadline::max(); };
  bool has_given_up = false;
  for (Deadline time; !stop.stop_requested() && (time = my_time()) > Steady::now();) {
    if (Steady::now() >= give_up) {
      has_given_up = taken_at_.size() >= limits_.most;
      if (has_given_up) break;
      give_up = Steady::now() + limits_.patience;
    }
    turn->wait_until(lock, stop, std::min(time, give_up), [&] { return my_time() != time; });
  }
  queue_.erase(turn);
  call_next();
  if (stop.stop_requested()) throw Stopped{};
  if (has_given_up) return nullptr;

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
