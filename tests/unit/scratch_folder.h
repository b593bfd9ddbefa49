#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/io/file.h"

namespace tailrace {

// A new folder, removed with this.
struct ScratchFolder {
  ScratchFolder() {
    // In memory, as thousands of runs sync their files.
    std::string pattern = "/dev/shm/tailrace-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw_errno("create " + pattern);
    path = pattern;
  }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::filesystem::create_directories((path / name).parent_path());
    std::ofstream{path / name} << contents;
    return path / name;
  }

  std::filesystem::path path;
};

}  // namespace tailrace
