#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>

#include "base/buffer.h"
#include "base/bytes.h"

namespace tailrace {

inline constexpr std::size_t max_float_bytes = 32;

// The shortest text that reads back as the same value of its type; a string where JSON has no
// such number. Returns the end.
char* write_json_float(char* out, std::floating_point auto number) {
  if (std::isfinite(number)) [[likely]] {
    return std::to_chars(out, out + max_float_bytes, number).ptr;
  }
  const Bytes infinity = number > 0 ? R"("Infinity")" : R"("-Infinity")";
  const Bytes name = std::isnan(number) ? R"("NaN")" : infinity;
  return std::copy(name.begin(), name.end(), out);
}

void append_json_float(Buffer& out, std::floating_point auto number) {
  out.advance_to(write_json_float(out.room(max_float_bytes), number));
}

}  // namespace tailrace
