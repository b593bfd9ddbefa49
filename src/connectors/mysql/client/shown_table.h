#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// What SHOW CREATE TABLE gives. The counter is the only part that changes without DDL.
struct ShownTable {
  std::string text;           // Without the counter.
  std::uint64_t next_id = 0;  // Unlike the catalog's, it is never a cached one.

  [[nodiscard]] static ShownTable of(std::string create_table);
};

// Nothing if there is no such table. The connection is outside a transaction.
[[nodiscard]] std::optional<ShownTable> show_table(Connection& connection, const TableName& table);

}  // namespace tailrace::mysql
