#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;

namespace tailrace::sqlite {

// Throws Error with advice on recovery.
[[noreturn]] void throw_corrupt(const std::filesystem::path& path, std::string_view finding);

// A connection to an existing file, which threads take in turn. Calls throw TransientError if the
// disk is full or failing or another program is writing, and else Error.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Parameter = std::variant<std::uint64_t, std::string_view, Blob>;
  using Row = std::vector<std::string>;  // Numbers come as their digits.

  explicit Database(std::filesystem::path path);

  // Any number of statements.
  void run_script(const std::string& sql);
  // One statement, with a parameter for each `?`.
  std::vector<Row> run(std::string_view sql, std::initializer_list<Parameter> parameters = {});

  // Commits what `work` does, or undoes all of it if anything throws.
  void transact(const std::function<void()>& work);

  // Keeps this process's other threads from writing between several reads.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> hold() { return std::unique_lock{mutex_}; }

  // Whether closing moves the write-ahead log into the file, as it does by default.
  void merge_log_on_close(bool merge);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void check(int result) const;

  std::filesystem::path path_;
  std::recursive_mutex mutex_;  // A transaction holds it throughout.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace tailrace::sqlite
