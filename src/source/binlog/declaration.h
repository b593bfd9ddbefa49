#pragma once

#include "source/binlog/table_map.h"

namespace tailrace::binlog {

// As the catalog has it, but that every kind of geometry is `geometry`.
[[nodiscard]] Declaration declaration_of(ColumnType type, const MappedColumn& mapped);

}  // namespace tailrace::binlog
