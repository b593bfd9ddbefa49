#pragma once

#include "cli/commands.h"
#include "copy/copy_options.h"

namespace tailrace::cli {

// Throws UsageError.
[[nodiscard]] migrate::CopyOptions copy_options(const CopyArguments& arguments);

}  // namespace tailrace::cli
