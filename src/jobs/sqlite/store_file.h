#pragma once

#include <filesystem>
#include <optional>

#include "base/io/file.h"

namespace tailrace::sqlite {

// An exclusive lock on a store's file, whose header has been checked.
//
// Closing any descriptor of a file drops all of the process's POSIX locks on it, SQLite's too. So
// this must outlive every connection, and a second StoreFile fails before it opens the same file.
class StoreFile {
 public:
  // Creates a store without tables if there is no file. Throws Error, having changed nothing, if
  // the file is in use, corrupt, or not a store.
  explicit StoreFile(const std::filesystem::path& path);
  StoreFile(const StoreFile&) = delete;
  StoreFile& operator=(const StoreFile&) = delete;
  ~StoreFile();

  // Absolute, so that SQLite never takes it for a URI or for `:memory:`.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Whether there is a write-ahead log beside the file, as after a crash.
  [[nodiscard]] bool has_log() const;

 private:
  void check_header(const File& file) const;

  std::filesystem::path path_;
  std::optional<File> locked_;
};

}  // namespace tailrace::sqlite
