#pragma once

#include <filesystem>
#include <string>

namespace tailrace {

// $TMPDIR, or /var/tmp, since /tmp is often memory.
[[nodiscard]] std::string folder_for_temporaries();

// A new folder there that only this user can read. It is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tailrace
