#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "feed/checkpoint/checkpoint.h"

namespace tailrace {

// The rules by which a checkpoint's clock moves. The clock never goes back, even if the source's
// does.
class FeedClock {
 public:
  static constexpr Duration tick{1};

  // `after_step` is called before anything gets the time of a `step`.
  explicit FeedClock(
      Checkpoint& state, std::function<void()> after_step = [] {})
      : state_{state}, after_step_{std::move(after_step)} {}

  // The wall time that the open transaction has, or the next will get.
  [[nodiscard]] WallTime wall_for(WallTime commit_time) const {
    return state_.in_transaction ? state_.clock.wall
                                 : std::max(state_.clock.wall + tick, commit_time);
  }

  // For the change with that number in its transaction, from 0. The rows of a cascade are not
  // counted there, and take stamps too.
  [[nodiscard]] Timestamp stamp_for(WallTime wall, std::uint64_t number) const {
    const std::uint64_t least = state_.in_transaction ? state_.clock.logical + 1 : 0;
    return {wall, static_cast<std::uint32_t>(std::max(number, least))};
  }

  void pass_change(Timestamp stamp) {
    state_.clock = std::max(state_.clock, stamp);
    state_.in_transaction = true;
  }

  // The rest are for between transactions.

  // All that was committed up to `time` has been delivered.
  void pass_time(WallTime time) { state_.clock = std::max(state_.clock, Timestamp{time}); }

  // A time of its own for a chunk or a marker.
  Timestamp step(WallTime at_least = {}) {
    state_.clock = {wall_for(at_least)};
    after_step_();
    return state_.clock;
  }

 private:
  Checkpoint& state_;
  std::function<void()> after_step_;
};

}  // namespace tailrace
