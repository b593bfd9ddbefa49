#pragma once

#include "change/table_filter.h"
#include "compat/connect/kafka_access.h"

namespace tailrace::migrate {

// Debezium sends `true` for a BOOLEAN whose CREATE it has streamed, and `1` for one that it met in
// a snapshot. Servers keep no trace of that word, so this looks in the connector's schema history.
// Gives db.table.column for each, and warns if there is no history to read.
[[nodiscard]] std::vector<std::string> boolean_columns(const Properties& connector,
                                                       const KafkaAccess& usual,
                                                       const TableFilter& filter,
                                                       const std::stop_token& stop);

}  // namespace tailrace::migrate
