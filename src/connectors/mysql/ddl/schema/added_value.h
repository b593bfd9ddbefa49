#pragma once

#include <optional>
#include <string>

#include "change/table_schema.h"
#include "connectors/mysql/ddl/schema/declared_table.h"

namespace tailrace::mysql {

// The value that ADD COLUMN gives each row, as the log would show it, in a packed row. Nothing
// wherever the server may round, convert or compute it. `column` is `added` as rows have it.
[[nodiscard]] std::optional<std::string> added_value(const DeclaredColumn& added,
                                                     const Column& column, Flavor flavor);

}  // namespace tailrace::mysql
