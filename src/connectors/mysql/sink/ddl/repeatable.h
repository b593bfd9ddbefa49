#pragma once

#include "change/ddl_statement.h"
#include "connectors/mysql/ddl/schema/table_edit.h"
#include "connectors/mysql/ddl/sql_tokens.h"

// What a statement of DDL is, and whether another server would make the same rows with it.
namespace tailrace::mysql {

// `ddl` outlives it.
[[nodiscard]] SqlContext context_of(const DdlStatement& ddl);

// Of an ALTER TABLE; nothing for an index's own statement. Throws CannotFollow.
[[nodiscard]] std::optional<TableEdit> edit_of(const DdlStatement& ddl);

enum class DdlVerb { create, alter, rename, truncate, drop, on_sequence };

// `rename` is also an ALTER that does nothing else, and `alter` also CREATE INDEX and DROP INDEX.
[[nodiscard]] DdlVerb verb_of(const DdlStatement& ddl);
// For one of the statement's notices.
[[nodiscard]] bool may_change_table(DdlVerb verb, const Notice& notice);

enum class Repeat {
  exact,
  definition_only,  // The rows may come out otherwise.
  never,            // It needs what only the source has, or we cannot tell what it did.
};

struct RepeatFacts {
  Flavor target = Flavor::mysql;
  bool has_time_zone = true;   // The target has the statement's.
  bool has_partitions = true;  // The target's tables have the source's.
};

// For an `alter`.
[[nodiscard]] Repeat judge_repeat(const DdlStatement& ddl, const RepeatFacts& facts);

}  // namespace tailrace::mysql
