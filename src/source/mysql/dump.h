#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "source/log/log.h"
#include "source/mysql/server_link.h"

namespace tailrace::mysql {

// Asks the server for its binlog from `from`, over a connection and a thread of its own.
// `explain` may throw a better error for the server's catch-all that it cannot read the log.
[[nodiscard]] std::unique_ptr<EventSource> start_dump(ServerLink& link, const Coordinate& from,
                                                      bool follow, std::function<void()> explain);

// Whether this user may ask for the binlog at all. Given the log's `end`, the server reads nothing.
[[nodiscard]] bool may_dump(ServerLink& link, const std::optional<FileOffset>& end);

}  // namespace tailrace::mysql
