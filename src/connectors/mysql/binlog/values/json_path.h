#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"

namespace tailrace::mysql::binlog {

// `[3]`, or `[last-3]`.
struct JsonCell {
  std::size_t distance = 0;
  bool from_end = false;
};

// A member's key, unescaped, or a cell of an array.
using JsonPathLeg = std::variant<std::string, JsonCell>;

// The path of a partial update, such as `$.a."b c"[last]`. Throws DecodeError.
[[nodiscard]] std::vector<JsonPathLeg> parse_json_path(Bytes text);

}  // namespace tailrace::mysql::binlog
