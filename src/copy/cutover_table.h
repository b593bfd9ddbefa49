#pragma once

#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

// The table `tailrace.cutovers` on a target lists its tables that a copy has handed over to the
// application. Their rows may be newer than the source's. All names here are the target's.
namespace tailrace::migrate {

void ensure_cutover_table(mysql::Connection& target);
void record_cutover(mysql::Connection& target, const std::vector<TableName>& tables);
void forget_cutover(mysql::Connection& target, const std::vector<TableName>& tables);

// Throws Error if it is listed, or if this user may not see whether it is.
void require_not_cut_over(mysql::Connection& target, const TableName& table);

}  // namespace tailrace::migrate
