#pragma once

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace tailrace {

// Dies as by `kill -9` if TAILRACE_CRASH_AT names this point, so that tests can stop the
// released program between any two steps of a commit.
inline void crash_point(std::string_view name) {
  static const char* const chosen = std::getenv("TAILRACE_CRASH_AT");
  if (chosen != nullptr && name == chosen) std::raise(SIGKILL);
}

}  // namespace tailrace
