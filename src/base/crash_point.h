#pragma once

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace tailrace {

// Dies as by `kill -9` if TAILRACE_CRASH_AT names this point, and stands still until SIGCONT, the
// first time, if TAILRACE_FREEZE_AT does. So tests can stop the released program between any two
// steps of a commit.
inline void crash_point(std::string_view name) {
  static const char* const crash = std::getenv("TAILRACE_CRASH_AT");
  static const char* const freeze = std::getenv("TAILRACE_FREEZE_AT");
  static std::atomic_flag has_frozen;
  if (crash != nullptr && name == crash) std::raise(SIGKILL);
  if (freeze != nullptr && name == freeze && !has_frozen.test_and_set()) std::raise(SIGSTOP);
}

}  // namespace tailrace
