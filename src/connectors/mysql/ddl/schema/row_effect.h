#pragma once

#include "change/change.h"
#include "connectors/mysql/ddl/schema/declared_table.h"

namespace tailrace::mysql {

// Fills in what DDL did to the rows that a table had, by the identities of its columns. If
// `is_strict`, it would have failed at a NULL that no longer fits.
void compare_rows(const DeclaredTable& before, const DeclaredTable& after, bool is_strict,
                  SchemaChange& change);

// For a new table: fills in what its generated columns are computed from.
void note_generated(const DeclaredTable& table, SchemaChange& change);

// What has become of the columns that a working table was created with.
[[nodiscard]] Renaming renaming_since_creation(const DeclaredTable& working);

// A working table as the heir of the one that it replaces, whose identities its columns take.
[[nodiscard]] DeclaredTable as_heir(DeclaredTable working, const DeclaredTable* replaced);

// Whether `after` has a unique key that rows of `before` may break. An online schema change leaves
// such rows out.
[[nodiscard]] bool has_new_unique_key(const DeclaredTable& before, const DeclaredTable& after);

}  // namespace tailrace::mysql
