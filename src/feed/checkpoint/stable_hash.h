#pragma once

#include <cstdint>
#include <string_view>

namespace tailrace {

// FNV-1a, for hashes that are stored, where std::hash will not do.
struct StableHash {
  std::uint64_t value = 0xcbf29ce484222325;

  void add(std::uint8_t byte) { value = (value ^ byte) * 0x100000001b3; }
  void add(std::string_view text) {
    for (const char c : text) add(static_cast<std::uint8_t>(c));
  }
};

}  // namespace tailrace
