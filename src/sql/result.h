#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tailrace {

// NULL, or a value. Times are text, as SQL shows them.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;
using Cells = std::vector<Cell>;

[[nodiscard]] inline Cell text_or_null(std::string_view text) {
  return text.empty() ? Cell{} : Cell{std::string{text}};
}

// Not for NULL.
[[nodiscard]] inline std::string cell_text(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::format("{}", *real);
  return std::get<std::string>(cell);
}

// What a statement gives.
struct Result {
  std::string tag;                   // Says what was done, as in `PAUSE JOBS 1`.
  std::vector<std::string> columns;  // None if it gives no rows.
  std::vector<Cells> rows;
  std::vector<std::string> notices;
};

}  // namespace tailrace
