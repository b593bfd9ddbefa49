#pragma once

#include <optional>

#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// What we cannot read may have written to any table.
[[nodiscard]] inline Statement unrecognised() { return {.kind = Statement::Kind::dml}; }

// Classifies a CREATE, ALTER, DROP, RENAME or TRUNCATE of any kind of object. Nothing, and `sql`
// unmoved, for any other statement.
[[nodiscard]] std::optional<Statement> classify_ddl(SqlTokens& sql);

}  // namespace tailrace::mysql
