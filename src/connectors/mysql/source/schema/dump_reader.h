#pragma once

#include "connectors/mysql/source/schema/history.h"

namespace tailrace::mysql {

// Adds a dump's tables to `known`. Throws Error if it has none, or does not say whose they are.
void read_dump(const SchemaDump& dump, Flavor flavor, const TableFilter& filter,
               KnownTables& known);

}  // namespace tailrace::mysql
