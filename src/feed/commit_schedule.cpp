#include "feed/commit_schedule.h"

#include <algorithm>

namespace tailrace {
namespace {

using namespace std::chrono_literals;

constexpr Duration default_row_gap = 10s;
constexpr Duration progress_period = 1s;
constexpr Duration longest_tick_period = 10s;
constexpr Duration shortest_period = 10ms;

Duration resolved_period(const FeedOptions& options) {
  if (options.resolved > 0s) return std::max(*options.resolved, shortest_period);
  return std::clamp<Duration>(options.min_checkpoint_frequency.value_or(1s), 100ms, 1s);
}

// Options may be as long as a Duration is.
Deadline after(Deadline now, Duration wait) { return now + std::min<Duration>(wait, 24h * 3650); }

}  // namespace

CommitSchedule::CommitSchedule(const FeedOptions& options, bool durable, Deadline now)
    : durable_{durable},
      row_gap_{durable ? options.min_checkpoint_frequency.value_or(default_row_gap) : 0s},
      resolved_gap_{options.resolved},
      resolved_period_{resolved_period(options)},
      next_rows_{after(now, row_gap_)},
      next_resolved_{now},
      next_progress_{now} {}

Deadline CommitSchedule::next_commit(Waiting waiting) const {
  if (durable_ && waiting.messages) return next_rows_;
  return std::min(waiting.resolved ? next_resolved_ : Deadline::max(),
                  durable_ && waiting.progress ? next_progress_ : Deadline::max());
}

void CommitSchedule::note_commit(Waiting held, Deadline now) {
  if (held.messages) next_rows_ = after(now, row_gap_);
  if (held.resolved) next_resolved_ = after(now, resolved_period_);
  next_progress_ = now + progress_period;
}

bool CommitSchedule::is_worth_resolving(const Checkpoint& state, Deadline now) const {
  if (!resolved_gap_) return false;
  if (!state.resolved) return state.clock > Timestamp{};
  const Timestamp last = state.resolved->time;
  // A feed's clock that is ahead of the source's moves only by ticks, so real time counts too.
  return state.clock > last && (state.clock.wall - last.wall >= *resolved_gap_ ||
                                now - next_resolved_ >= resolved_period_);
}

std::optional<Duration> CommitSchedule::tick_period() const {
  if (resolved_gap_) return std::min(resolved_period_, longest_tick_period);
  return durable_ ? std::optional{longest_tick_period} : std::nullopt;
}

}  // namespace tailrace
