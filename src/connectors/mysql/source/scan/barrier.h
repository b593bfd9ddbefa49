#pragma once

#include <stop_token>

#include "change/position/coordinate.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// A transaction is in the binlog a little before a SELECT can see it; under semi-synchronous
// replication, seconds before. This waits until all that is logged up to `coordinate` can be seen.
// False if that cannot be established within a second. Call it outside a transaction.
[[nodiscard]] bool await_visibility(Connection& connection, const FileCoordinate& coordinate,
                                    const std::stop_token& stop);

}  // namespace tailrace::mysql
