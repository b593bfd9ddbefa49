#pragma once

#include <string>

#include "change/table_schema.h"

namespace tailrace::mysql {

// The statements that replace `table`'s foreign keys that change its rows with ones that only
// restrict; empty if it has none. `create_table` is what SHOW CREATE TABLE gives.
[[nodiscard]] std::string restrict_cascades_sql(const TableName& table,
                                                const std::string& create_table);

}  // namespace tailrace::mysql
