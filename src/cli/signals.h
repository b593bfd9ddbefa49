#pragma once

#include <stop_token>

namespace tailrace::cli {

// From now on SIGINT or SIGTERM asks for a stop, a second one ends the process at once, and a
// closed pipe or an oversized file is an error like any other. Call it before starting a thread.
[[nodiscard]] std::stop_token stop_on_signals();

}  // namespace tailrace::cli
