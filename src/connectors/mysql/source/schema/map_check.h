#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/binlog/events/table_map.h"

// A definition against a table map, which even by default has each column's type, size and
// nullability.
namespace tailrace::mysql {

// How the two differ, if they do. `table` has its declaration.
[[nodiscard]] std::optional<std::string> find_difference(const TableDefinition& table,
                                                         const binlog::TableMap& map);

// `table`, with the unknown charset of its database taken from the map, if that shows it.
[[nodiscard]] std::optional<DeclaredTable> with_mapped_charset(DeclaredTable table,
                                                               const binlog::TableMap& map);

}  // namespace tailrace::mysql
