#pragma once

#include <filesystem>
#include <string>

// How the nodes of a cluster know that their external I/O directories are one: it has a random id,
// in the file `.tailrace-id`.
namespace tailrace::served {

// Gives the folder an id if it has none. Throws Error.
[[nodiscard]] std::string folder_id(const std::filesystem::path& folder);

// Throws Error if the folder has another id, or none.
void require_folder_id(const std::filesystem::path& folder, const std::string& id);

}  // namespace tailrace::served
