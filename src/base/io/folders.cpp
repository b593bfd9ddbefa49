#include "base/io/folders.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/io/file.h"

namespace tailrace {

namespace fs = std::filesystem;

void sync_folder(const fs::path& folder) { File{folder, O_RDONLY | O_DIRECTORY}.sync(); }

void make_folders(const fs::path& folder, mode_t mode) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return;
  make_folders(folder.parent_path());
  if (::mkdir(folder.c_str(), mode) != 0 && errno != EEXIST) {
    throw_errno("create the folder " + folder.string());
  }
  if (!fs::is_directory(folder, ignored)) {
    throw Error{folder.string() + " is not a folder", Fix{"move it away, or choose another path"}};
  }
  sync_folder(folder.parent_path());
}

}  // namespace tailrace
