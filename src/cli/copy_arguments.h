#pragma once

#include "cli/commands.h"
#include "copy/copy_options.h"

namespace tailrace::cli {

// Reads the source only for a file of `ghostferry-sharding`. Throws Error.
[[nodiscard]] migrate::CopyOptions copy_options(const CopyArguments& arguments,
                                                const std::stop_token& stop);

}  // namespace tailrace::cli
