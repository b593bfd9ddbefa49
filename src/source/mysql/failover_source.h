#pragma once

#include <memory>
#include <string>

#include "source/source.h"

namespace tailrace::mysql {

// The server that `url` names, or whichever of its several can serve. Throws UsageError for a
// malformed URL.
[[nodiscard]] std::unique_ptr<Source> open_servers(const std::string& url,
                                                   const SourceOptions& options);

}  // namespace tailrace::mysql
