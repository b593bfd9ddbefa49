#pragma once

#include <vector>

#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// What the clauses of ALTER TABLE do to `table`, then to any other table that they name. Empty if
// such a name cannot be read. `sql` stands at the first clause.
[[nodiscard]] std::vector<TableEffect> alter_table_effects(SqlTokens& sql, const TableName& table,
                                                           bool ignores_errors);

// What dropping the index or constraint whose name comes next does to its table, which is left
// for the caller to fill in.
[[nodiscard]] TableEffect dropped_index_effect(SqlTokens& sql);

}  // namespace tailrace::mysql
