#pragma once

#include <algorithm>
#include <cstdint>

#include "feed/checkpoint.h"

namespace tailrace {

// The rules by which a checkpoint's clock moves. It never goes back, whatever the source's does.
class FeedClock {
 public:
  static constexpr Duration tick{1};

  explicit FeedClock(Checkpoint& state) : state_{state} {}

  // The wall time that the open transaction has, or the next will get.
  [[nodiscard]] WallTime wall_for(WallTime commit_time) const {
    return state_.in_transaction ? state_.clock.wall
                                 : std::max(state_.clock.wall + tick, commit_time);
  }

  void pass_change(Timestamp stamp) {
    state_.clock = stamp;
    state_.in_transaction = true;
  }

  // The rest are for between transactions.

  // All that was committed up to `time` has been delivered.
  void pass_time(WallTime time) { state_.clock = std::max(state_.clock, Timestamp{time}); }

  // A time of its own for a chunk or a marker.
  Timestamp step(WallTime at_least = {}) { return state_.clock = {wall_for(at_least)}; }

 private:
  Checkpoint& state_;
};

}  // namespace tailrace
