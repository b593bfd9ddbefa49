#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {

inline constexpr std::size_t longest_topic_bytes = 249;  // In Kafka.

// CockroachDB's escape for the names of topics and Avro records: `_u0020_` for each character but
// ASCII letters, digits and `punctuation`, and for each of the first `forced`. Text that reads as
// such an escape is escaped too, so no two names become one.
[[nodiscard]] inline std::string escape_name(std::string_view utf8, std::string_view punctuation,
                                             std::size_t forced = 0) {
  std::string name;
  while (!utf8.empty()) {
    if (forced == 0 && utf8.starts_with("_u")) {
      const std::size_t end = utf8.find_first_not_of("0123456789abcdefABCDEF", 2);
      if (end >= 4 && end <= 10 && utf8[end] == '_') forced = end + 1;
    }
    const char first = utf8.front();
    const std::uint32_t code = take_code_point(utf8);
    if (forced == 0 && (is_alphanumeric(first) || punctuation.find(first) != std::string::npos)) {
      name += first;
    } else {
      name += fmt::format("_u{:0{}x}_", code, code > 0x10000 ? 8 : 4);
    }
    if (forced > 0) --forced;
  }
  return name;
}

[[nodiscard]] inline std::string escape_topic_name(std::string_view utf8) {
  return escape_name(utf8, "._-", utf8 == "." || utf8 == ".." ? 2 : 0)
      .substr(0, longest_topic_bytes);
}

}  // namespace tailrace
