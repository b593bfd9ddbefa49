#pragma once

#include <memory>

#include "change/table_filter.h"
#include "connectors/mysql/source/server_link.h"
#include "feed/scanner.h"

namespace tailrace::mysql {

// It connects at its first chunk.
[[nodiscard]] std::unique_ptr<Scanner> make_table_scanner(ServerLink link, TableFilter filter);

}  // namespace tailrace::mysql
