#pragma once

#include "connectors/mysql/binlog/events/table_map.h"

namespace tailrace::mysql::binlog {

// As the catalog has it, but that every kind of geometry is `geometry`.
[[nodiscard]] Declaration declaration_of(ColumnType type, const MappedColumn& mapped);

}  // namespace tailrace::mysql::binlog
