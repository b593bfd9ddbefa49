#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "change/table_schema.h"
#include "feed/checkpoint/stable_hash.h"

namespace tailrace {

// The names of dropped tables whose rows consumers may still hold. It is a Bloom filter, so that
// scratch tables cannot make a checkpoint grow; a false match costs only a scan of a new table.
struct DroppedNames {
  static constexpr std::size_t size_bytes = 128;

  std::string bits;  // Empty, or of that size.

  void add(const TableName& table) {
    bits.resize(size_bytes);
    for (const std::size_t bit : bits_of(table))
      bits[bit / 8] = static_cast<char>(bits[bit / 8] | 1 << bit % 8);
  }

  [[nodiscard]] bool may_have(const TableName& table) const {
    if (bits.size() != size_bytes) return false;
    const auto [first, second] = bits_of(table);
    return (bits[first / 8] >> first % 8 & bits[second / 8] >> second % 8 & 1) != 0;
  }

  friend bool operator==(const DroppedNames&, const DroppedNames&) = default;

 private:
  static std::array<std::size_t, 2> bits_of(const TableName& table) {
    StableHash hash;
    hash.add(table.text());
    return {hash.value % (8 * size_bytes), (hash.value >> 32) % (8 * size_bytes)};
  }
};

}  // namespace tailrace
