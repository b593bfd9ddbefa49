#pragma once

#include <optional>

#include "source/binlog/sql_tokens.h"
#include "source/binlog/statement.h"

namespace tailrace::binlog {

// What we cannot read may have written to any table.
[[nodiscard]] inline Statement unrecognised() { return {.kind = Statement::Kind::dml}; }

// Classifies a CREATE, ALTER, DROP, RENAME or TRUNCATE of any kind of object. Nothing, and `sql`
// unmoved, for any other statement.
[[nodiscard]] std::optional<Statement> classify_ddl(SqlTokens& sql);

}  // namespace tailrace::binlog
