#pragma once

#include <vector>

#include "connectors/mysql/sink/target.h"

namespace tailrace::migrate {

// For --keep-engines: converts the copies back from InnoDB. Call it once nothing follows the source
// any more; it may be repeated. A table that stays as it is works too, so failures are warnings.
void restore_engines(const mysql::ServerAddress& source, const mysql::Target& target,
                     const std::vector<TableName>& tables);

}  // namespace tailrace::migrate
