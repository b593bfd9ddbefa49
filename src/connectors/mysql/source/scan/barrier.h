#pragma once

#include <stop_token>

#include "change/position/coordinate.h"
#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// A transaction is in the binlog a little before a SELECT can see it; under semi-synchronous
// replication, seconds before. This waits until all that is logged up to `coordinate` can be seen.
// False if that cannot be established within a second. Call it outside a transaction.
[[nodiscard]] bool await_visibility(Connection& connection, const FileCoordinate& coordinate,
                                    const std::stop_token& stop);

// On MariaDB: where the last commit ends that the connection's snapshot shows.
[[nodiscard]] FileCoordinate snapshot_coordinate(Connection& connection);

// MyISAM and Aria show an inserted row only once its statement has let go of the table, which is
// after it is logged. This waits for an instant at which no statement has the table open. False if
// none comes within a second.
[[nodiscard]] bool await_idle_table(Connection& connection, const TableName& table,
                                    const std::stop_token& stop);

}  // namespace tailrace::mysql
