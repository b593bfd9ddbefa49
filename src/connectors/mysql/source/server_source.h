#pragma once

#include <memory>

#include "connectors/mysql/client/address.h"
#include "feed/source.h"

namespace tailrace::mysql {

// One MySQL or MariaDB server as a Source.
[[nodiscard]] std::unique_ptr<Source> open_server_source(const ServerAddress& address,
                                                         const SourceOptions& options);

}  // namespace tailrace::mysql
