#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/message.h"

// What `envelope = 'enriched'` adds to a row, in any format.
namespace tailrace {

// A member of `source`.
struct SourceField {
  enum class Kind { text, key_names, timestamp, nanoseconds };

  std::string_view name;
  Kind kind = Kind::text;
  std::string text;
  bool is_present = true;  // The times come with `updated` and `mvcc_timestamp`.
};

// Sorted by name.
[[nodiscard]] std::vector<SourceField> source_fields(const TableSchema& schema,
                                                     const MessageShape& shape);

[[nodiscard]] inline std::string_view operation_code(Change::Kind kind) {
  return std::string_view{"cud"}.substr(static_cast<std::size_t>(kind), 1);
}

[[nodiscard]] inline std::int64_t now_in_nanoseconds() {
  return WallTime{std::chrono::system_clock::now()}.time_since_epoch().count();
}

}  // namespace tailrace
