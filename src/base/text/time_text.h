#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/workers/wait.h"

namespace tailrace {

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// Go's syntax: `500ms`, `1m30s`, `-1.5h`, `0`.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);
// Rounded for people: `250ms`, `42s`, `3m20s`, `2h5m`.
[[nodiscard]] std::string to_text(Duration duration);

// RFC 3339, or with a space for the `T`, or a date alone. No zone means UTC. Only the years
// from 1678 to 2261.
[[nodiscard]] std::optional<WallTime> parse_time(std::string_view text);
// RFC 3339 in UTC; the fraction has no trailing zeros.
[[nodiscard]] std::string to_text(WallTime time);

}  // namespace tailrace
