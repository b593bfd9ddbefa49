#pragma once

#include <memory>
#include <string_view>

#include "source/source.h"

namespace tailrace::maxscale {

// MaxScale's CDC listener, or any that speaks its protocol. Throws UsageError for a malformed URL.
[[nodiscard]] std::unique_ptr<Source> open_maxscale_source(std::string_view url,
                                                           const SourceOptions& options);

}  // namespace tailrace::maxscale
