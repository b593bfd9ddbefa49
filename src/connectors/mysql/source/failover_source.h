#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/client/connection.h"
#include "feed/source.h"

namespace tailrace::mysql {

// One for each host of a source's URL. Throws UsageError.
[[nodiscard]] std::vector<ServerAddress> parse_servers(const std::string& text, bool is_foreign);

// Is told which of several servers a stream has been opened on, before any of it is read.
using OnStream = std::function<void(const ServerAddress&)>;

// The one server, or whichever of several can serve.
[[nodiscard]] std::unique_ptr<Source> open_servers(const std::vector<ServerAddress>& addresses,
                                                   const SourceOptions& options,
                                                   OnStream on_stream = {});

[[nodiscard]] bool takes_writes(Connection& server);

}  // namespace tailrace::mysql
