#pragma once

#include <filesystem>
#include <memory>

#include "jobs/job_store.h"

namespace tailrace {

// Creates the file if there is none, brings an older one up to date, and holds it until the store
// is destroyed. Throws Error, leaving the file as it was, if it is in use, corrupt, of a newer
// format or not a store. docs/store.md describes it.
[[nodiscard]] std::unique_ptr<JobStore> open_sqlite_store(const std::filesystem::path& path);

}  // namespace tailrace
