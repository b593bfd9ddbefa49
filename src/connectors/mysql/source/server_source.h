#pragma once

#include <memory>

#include "connectors/mysql/source/server_link.h"
#include "feed/source.h"

namespace tailrace::mysql {

// One MySQL or MariaDB server as a Source.
[[nodiscard]] std::unique_ptr<Source> open_server_source(const ServerAddress& address,
                                                         const SourceOptions& options);

// That Source's Scanner, which connects at its first chunk.
[[nodiscard]] std::unique_ptr<Scanner> make_table_scanner(ServerLink link, TableFilter filter);

}  // namespace tailrace::mysql
