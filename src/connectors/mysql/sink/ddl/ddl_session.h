#pragma once

#include "change/ddl_statement.h"
#include "connectors/mysql/sink/dialect.h"
#include "feed/source.h"

namespace tailrace::mysql {

// Gives a connection of the target what decided the outcome of DDL on the source: its mode, its
// time and its zone. False if the target lacks that zone.
[[nodiscard]] bool enter_session_of(const DdlStatement& ddl, Connection& connection,
                                    const Dialect& dialect, Source& source);

}  // namespace tailrace::mysql
