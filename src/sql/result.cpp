#include "sql/result.h"

#include <fmt/core.h>

namespace tailrace {

std::string cell_text(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::format("{}", *real);
  return std::get<std::string>(cell);
}

}  // namespace tailrace
