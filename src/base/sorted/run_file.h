#pragma once

#include <cstdint>
#include <string>

namespace tailrace::sorted {

// One file of a SortedMap, as its owner stores it.
struct RunFile {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t frees = 0;  // About how many bytes of older files it has made obsolete.

  friend bool operator==(const RunFile&, const RunFile&) = default;
};

}  // namespace tailrace::sorted
