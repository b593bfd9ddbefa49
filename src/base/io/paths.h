#pragma once

#include <filesystem>
#include <system_error>

namespace tailrace {

// Whether the full path `path` is `root` or lies in it. Links are followed, so that none leads out.
[[nodiscard]] inline bool is_inside(const std::filesystem::path& path,
                                    const std::filesystem::path& root) {
  namespace fs = std::filesystem;
  std::error_code path_error;
  std::error_code root_error;
  const fs::path relative =
      fs::weakly_canonical(path, path_error)
          .lexically_relative(fs::weakly_canonical(fs::absolute(root), root_error));
  return !path_error && !root_error && !relative.empty() && *relative.begin() != "..";
}

// Where a cluster's nodes keep jobs' own files, in the folder that they share with sinks.
[[nodiscard]] inline std::filesystem::path private_folder_in(const std::filesystem::path& shared) {
  return std::filesystem::absolute(shared) / ".tailrace-jobs";
}

}  // namespace tailrace
