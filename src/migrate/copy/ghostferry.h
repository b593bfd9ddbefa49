#pragma once

#include "migrate/copy/copy_options.h"

namespace tailrace::migrate {

// Reads a `ghostferry-copydb` file. Warns of each key that makes no difference to what arrives, and
// throws UsageError for one that would.
[[nodiscard]] CopyOptions read_ghostferry_config(const std::string& path);

}  // namespace tailrace::migrate
