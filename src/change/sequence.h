#pragma once

#include "change/table_schema.h"

namespace tailrace {

// MariaDB logs each step of a sequence as an insert into a table, which a real one may look like.
[[nodiscard]] inline bool looks_like_sequence(const TableSchema& rows) {
  return rows.key.empty() && rows.columns.front().name == "next_not_cached_value";
}

}  // namespace tailrace
