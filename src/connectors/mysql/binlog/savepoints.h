#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::mysql::binlog {

// The savepoints of one group, each with its offset in the group's spool.
class Savepoints {
 public:
  // Releases are not logged, so all but this many of the latest may be forgotten.
  static constexpr std::size_t remembered_savepoints = 250'000;

  void clear() {
    savepoints_.clear();
    has_forgotten_ = false;
  }
  void set(std::string_view name, std::uint64_t offset);

  // Returns that savepoint's offset, and forgets the later ones. Nothing if we cannot be sure which
  // one the server took.
  [[nodiscard]] std::optional<std::uint64_t> roll_back_to(std::string_view name);

 private:
  struct Savepoint {
    std::string name;  // ASCII letters in lower case.
    std::uint64_t offset = 0;
  };

  std::vector<Savepoint> savepoints_;
  bool has_forgotten_ = false;
};

}  // namespace tailrace::mysql::binlog
