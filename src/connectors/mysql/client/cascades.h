#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/ddl/foreign_key.h"

namespace tailrace::mysql {

// The keys that change `table`'s rows, in what SHOW CREATE TABLE gives. MariaDB's catalog hides
// their rules from a reader.
[[nodiscard]] std::vector<ForeignKey> cascading_keys(const TableName& table,
                                                     const std::string& create_table);

// The same from a server, once any DDL on the table has ended. Nothing if it is hidden from us.
[[nodiscard]] std::optional<std::vector<ForeignKey>> read_cascading_keys(Connection& connection,
                                                                         const TableName& table);

// The statements that replace them with keys that only restrict.
[[nodiscard]] std::string restrict_cascades_sql(const TableName& table,
                                                const std::vector<ForeignKey>& keys);

}  // namespace tailrace::mysql
