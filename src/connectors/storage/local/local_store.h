#pragma once

#include <filesystem>
#include <memory>

#include "connectors/storage/object_store.h"

namespace tailrace {

// A folder on this machine, made if it is missing. A file is staged in it as
// `.tailrace-<job>-<epoch>-<random>.tmp`, and published by renaming. `folder` is a full path.
[[nodiscard]] std::unique_ptr<ObjectStore> make_local_store(std::filesystem::path folder);

}  // namespace tailrace
