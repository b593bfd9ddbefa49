#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "change/value.h"

// A row that owns its bytes: its Values as they are in memory, then what those point to. It never
// leaves the process.
namespace tailrace {

[[nodiscard]] inline std::string pack(Row row) {
  std::string packed{reinterpret_cast<const char*>(row.data()), row.size_bytes()};
  for (const Value& value : row) {
    if (value.has_bytes()) packed += value.as_bytes();
  }
  return packed;
}

// `values` has the row's size, and then points into `packed`.
inline void unpack(Bytes packed, std::span<Value> values) {
  if (values.empty()) return;
  std::memcpy(values.data(), packed.data(), values.size_bytes());
  const char* content = packed.data() + values.size_bytes();
  for (Value& value : values) {
    if (!value.has_bytes()) continue;
    const std::size_t size = value.as_bytes().size();
    value = Value::of_bytes({content, size});
    content += size;
  }
}

}  // namespace tailrace
