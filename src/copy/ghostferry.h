#pragma once

#include "copy/copy_options.h"

namespace tailrace::migrate {

// Reads a `ghostferry-copydb` file. Warns of each key that is known to make no difference to what
// arrives, and throws UsageError for any other that it cannot honour.
[[nodiscard]] CopyOptions read_ghostferry_config(const std::string& path);

}  // namespace tailrace::migrate
