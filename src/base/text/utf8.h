#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

namespace tailrace {

// Removes the first character of `utf8`, which is not empty.
[[nodiscard]] inline std::uint32_t take_code_point(std::string_view& utf8) {
  const auto first = static_cast<std::uint8_t>(utf8.front());
  const int ones = std::countl_one(first);
  const std::size_t size = std::clamp<std::size_t>(ones, 1, utf8.size());
  std::uint32_t code = first & 0x7fU >> ones;
  for (const char more : utf8.substr(1, size - 1)) code = code << 6 | (more & 0x3f);
  utf8.remove_prefix(size);
  return code;
}

}  // namespace tailrace
