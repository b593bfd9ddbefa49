#pragma once

#include <sys/types.h>

#include <filesystem>

namespace tailrace {

void sync_folder(const std::filesystem::path& folder);
// Durably, with its parents. `folder` is absolute, and it alone gets `mode`.
void make_folders(const std::filesystem::path& folder, mode_t mode = 0777);

}  // namespace tailrace
