#pragma once

#include "base/error.h"
#include "base/log.h"
#include "base/text/time_text.h"
#include "base/workers/wait.h"

namespace tailrace {

inline constexpr Duration first_retry_wait = std::chrono::milliseconds{100};
inline constexpr Duration longest_retry_wait = std::chrono::seconds{5};

// Returns how long to wait.
inline Duration announce_retry(const TransientError& error, Backoff& backoff) {
  const Duration wait = backoff.next();
  // What does not pass by itself needs its fix, and once is enough.
  const std::string& fix = error.fix().text;
  log::warn("{}; trying again in {}{}", error.what(), to_text(wait),
            !fix.empty() && log::is_first_time(fix) ? "\n  if it lasts: " + fix : "");
  return wait;
}

// Calls `attempt` until it throws no TransientError. Throws Stopped.
template <typename Attempt>
auto retry(const std::stop_token& stop, Attempt attempt) {
  for (Backoff backoff{first_retry_wait, longest_retry_wait};;) {
    try {
      return attempt();
    } catch (const TransientError& error) {
      sleep_for(announce_retry(error, backoff), stop);
    }
  }
}

}  // namespace tailrace
