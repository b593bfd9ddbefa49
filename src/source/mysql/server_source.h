#pragma once

#include <memory>
#include <string>

#include "source/source.h"

namespace tailrace::mysql {

// A MySQL or MariaDB server as a Source. Throws UsageError for a malformed URL.
[[nodiscard]] std::unique_ptr<Source> open_server_source(const std::string& url,
                                                         const SourceOptions& options);

}  // namespace tailrace::mysql
