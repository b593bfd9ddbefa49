#pragma once

#include <algorithm>
#include <optional>

#include "feed/feed_setup.h"

namespace tailrace {

// Moves a feed's clock while its tables are quiet: reads a watermark, and reports its time once the
// stream has reached its coordinate.
class Ticker {
 public:
  // One tick falls on `end`, if there is one.
  Ticker(const FeedSetup& setup, std::optional<Duration> period, std::optional<WallTime> end)
      : source_{*setup.source},
        runtime_{setup.runtime},
        period_{period.value_or(std::chrono::seconds{10})},
        end_{end},
        next_{period || end ? Deadline{} : Deadline::max()} {}

  // A time up to which every commit has been streamed, if a new watermark has been reached.
  [[nodiscard]] std::optional<WallTime> poll(const Stream& stream, Deadline now) {
    if (!awaited_ && now >= next_) read_source();
    if (!awaited_ || !stream.has_reached(awaited_->log_end)) return std::nullopt;
    const WallTime time = awaited_->time;
    awaited_.reset();
    return time;
  }

  // Whether the source's clock is known to have come that far.
  [[nodiscard]] bool has_passed(WallTime time) const { return time <= latest_; }

  [[nodiscard]] Deadline next() const { return awaited_ ? Deadline::max() : next_; }

 private:
  void read_source() {
    awaited_ = source_.now();
    next_ = Deadline::max();
    latest_ = awaited_ ? awaited_->time : source_.time();
    if (!awaited_) return;
    const bool ends_later = end_ && *end_ > awaited_->time;
    next_ = runtime_.now() + (ends_later ? std::min(period_, *end_ - awaited_->time) : period_);
  }

  Source& source_;
  const Runtime& runtime_;
  Duration period_;
  std::optional<WallTime> end_;
  Deadline next_;
  std::optional<Watermark> awaited_;
  WallTime latest_;
};

}  // namespace tailrace
