#pragma once

#include "change/ddl_statement.h"
#include "connectors/mysql/sink/ddl/table_keeper.h"

namespace tailrace::mysql {

// Whether the source's DDL is to be repeated on a target that other tenants share. That is so for a
// new table, for a TRUNCATE, which deletes only the tenant's rows, and for an ALTER of a table that
// the job has made and has to itself. Throws Refused for other DDL that may change a table.
[[nodiscard]] bool may_repeat_when_shared(const DdlStatement& ddl, const TableKeeper::Parts& parts,
                                          OwnTables& own);

}  // namespace tailrace::mysql
