#include "base/io/temporary_folder.h"

#include <cstdlib>

#include "base/io/file.h"

namespace tailrace {

std::string folder_for_temporaries() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

TemporaryFolder::TemporaryFolder() {
  const std::string parent = folder_for_temporaries();
  std::string path = parent + "/tailrace-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr)
    throw_errno("create a temporary folder in " + parent + " (TMPDIR chooses where)");
  path_ = path;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace tailrace
