#pragma once

#include <chrono>
#include <stop_token>

namespace tailrace {

using Duration = std::chrono::nanoseconds;
using Steady = std::chrono::steady_clock;
using Deadline = Steady::time_point;

// Throws Stopped as soon as a stop is requested.
void sleep_for(Duration duration, const std::stop_token& stop);

// The waits between tries: each is twice the last, up to `longest`, less a random quarter so
// that clients cut off together do not return together.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_{first}, longest_{longest}, next_{first} {}

  [[nodiscard]] Duration next();
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace tailrace
