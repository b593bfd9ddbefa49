#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/io/spool.h"
#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// A key whose rows differed at the last look.
struct Suspect {
  struct History {
    std::size_t table = 0;  // The caller's index of the table.
    int looks = 0;
    int steady_looks = 0;  // Consecutive looks, up to now, with the target's row unchanged.
    int repairs = 0;
  };

  History history;
  RowDigest last;
  RowDigest first_real;  // Before any repair.
};

// Of one table, by key.
using Suspects = std::map<std::string, Suspect, std::less<>>;

// Holds any number of suspects in bounded memory. Add them all, and then take them in that order.
class SuspectQueue {
 public:
  void add(std::string_view key, const Suspect& suspect);
  // The next of one table, up to `most`; none at the end.
  [[nodiscard]] Suspects take(std::size_t most);
  [[nodiscard]] bool was_empty() const { return spool_.size() == 0; }

 private:
  static constexpr std::size_t memory_bytes = 8 << 20;

  [[nodiscard]] std::optional<std::pair<std::string, Suspect>> read();

  Spool spool_{memory_bytes};
  std::optional<std::pair<std::string, Suspect>> read_ahead_;
};

}  // namespace tailrace::migrate
