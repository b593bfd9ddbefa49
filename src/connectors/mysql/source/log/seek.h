#pragma once

#include <optional>
#include <stop_token>

#include "connectors/mysql/source/log/log.h"

// Finding positions in a log by reading it.
namespace tailrace::mysql {

inline constexpr std::size_t default_max_sessions = 151;

// Before the first transaction that may have committed after `time`, or at the log's end. The
// server had at most `sessions` connections then. Throws GapError if such transactions have been
// purged.
[[nodiscard]] Position seek_time(Log& log, WallTime time, CoordinateMode mode,
                                 const std::stop_token& stop,
                                 std::size_t sessions = default_max_sessions);

// The transaction may also be the next to come. Throws GapError if it has been purged, or lies
// further ahead.
[[nodiscard]] Position seek_number(Log& log, const StartingWith& start, CoordinateMode mode,
                                   const std::stop_token& stop);

// Throws GapError if the log does not hold `coordinate`.
[[nodiscard]] Position seek_around(Log& log, const FileCoordinate& coordinate, CoordinateMode mode,
                                   const std::stop_token& stop);

[[nodiscard]] Position seek_earliest(Log& log, CoordinateMode mode, const std::stop_token& stop);

// Nothing if the file cannot be read from its head up to `coordinate`.
[[nodiscard]] std::optional<GtidSet> gtids_before(Log& log, const FileCoordinate& coordinate,
                                                  const std::stop_token& stop);

}  // namespace tailrace::mysql
