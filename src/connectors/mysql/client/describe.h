#pragma once

#include <optional>

#include "change/table_description.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// Django makes this table first in each of its databases.
inline constexpr const char* django_table = "django_migrations";

// Nothing if there is no such table.
[[nodiscard]] std::optional<TableDescription> describe_table(Connection& connection,
                                                             const TableName& table);

// Unlike a connection's identity, this tells apart two servers that were given one server_id.
[[nodiscard]] std::string server_of(Connection& connection);

}  // namespace tailrace::mysql
