#pragma once

#include <optional>
#include <vector>

#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// What we cannot read may have written to any table.
[[nodiscard]] inline Statement unrecognised() { return {.kind = Statement::Kind::dml}; }

// Classifies a CREATE, ALTER, DROP, RENAME or TRUNCATE of any kind of object. Nothing, and `sql`
// unmoved, for any other statement.
[[nodiscard]] std::optional<Statement> classify_ddl(SqlTokens& sql);

// The name of a table's option that takes a value, and has no bearing on how rows read.
bool accept_storage_option(SqlTokens& sql);

// MariaDB's WAIT or NOWAIT.
void skip_lock_timeout(SqlTokens& sql);

// After CREATE DATABASE or ALTER DATABASE, which may leave the session's own out.
[[nodiscard]] std::string take_database_name(SqlTokens& sql);

// What the clauses of ALTER TABLE do to `table`, then to any other table that they name. Empty if
// such a name cannot be read. `sql` stands at the first clause.
[[nodiscard]] std::vector<TableEffect> alter_table_effects(SqlTokens& sql, const TableName& table,
                                                           bool ignores_errors);

// What dropping the index or constraint whose name comes next does to its table, which is left
// for the caller to fill in.
[[nodiscard]] TableEffect dropped_index_effect(SqlTokens& sql);

}  // namespace tailrace::mysql
