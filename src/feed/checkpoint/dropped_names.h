#pragma once

#include <string>

#include "change/table_schema.h"
#include "feed/checkpoint/stable_hash.h"

namespace tailrace {

// The names of dropped tables whose rows consumers may still hold, by their hashes. Once it is full
// it matches every name, so that scratch tables cannot make a checkpoint grow for ever.
struct DroppedNames {
  static constexpr std::size_t hash_bytes = 3;
  static constexpr std::size_t most_names = 256;
  static constexpr std::string_view full = "*";

  std::string hashes;

  void add(const TableName& table) {
    if (hashes == full) return;
    hashes += hash_of(table);
    if (hashes.size() > most_names * hash_bytes) hashes = full;
  }

  // Whether it may have the name, which it then forgets.
  [[nodiscard]] bool take(const TableName& table) {
    const std::string hash = hash_of(table);
    for (std::size_t at = 0; at < hashes.size(); at += hash_bytes) {
      if (hashes.compare(at, hash_bytes, hash) != 0) continue;
      hashes.erase(at, hash_bytes);
      return true;
    }
    return hashes == full;
  }

  friend bool operator==(const DroppedNames&, const DroppedNames&) = default;

 private:
  static std::string hash_of(const TableName& table) {
    StableHash hash;
    hash.add(table.text());
    return {static_cast<char>(hash.value), static_cast<char>(hash.value >> 16),
            static_cast<char>(hash.value >> 40)};
  }
};

}  // namespace tailrace
