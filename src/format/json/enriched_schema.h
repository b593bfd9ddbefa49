#pragma once

#include <string>

#include "format/message.h"

namespace tailrace {

// The `schema` of an enriched message: a Kafka Connect struct that describes its `payload`.
[[nodiscard]] std::string enriched_schema(const TableSchema& table, const MessageShape& shape);

}  // namespace tailrace
