#pragma once

#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

// What a server's catalog says of a table now. Calls throw as a Connection does.
namespace tailrace::migrate {

// The table's AUTO_INCREMENT, or 0.
[[nodiscard]] std::uint64_t next_id(mysql::Connection& server, const TableName& table);

// For each of `tables`, a digest of its definition and its triggers' names, but not of its
// AUTO_INCREMENT. Empty for one that is missing.
[[nodiscard]] std::vector<std::string> definition_digests(mysql::Connection& server,
                                                          const std::vector<TableName>& tables);

// For each of `tables`, the second of its last write, be that logged or not. Empty for one that the
// server has not seen written since it last opened it.
[[nodiscard]] std::vector<std::string> update_times(mysql::Connection& server,
                                                    const std::vector<TableName>& tables);

}  // namespace tailrace::migrate
