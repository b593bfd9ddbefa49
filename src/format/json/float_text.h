#pragma once

#include <concepts>
#include <cstddef>

#include "base/buffer.h"

namespace tailrace {

inline constexpr std::size_t max_float_bytes = 40;

// The shortest text that reads back as the same value of its type, as std::to_chars spells it; a
// string where JSON has no such number. Needs room for `max_float_bytes`, and returns the end.
char* write_json_float(char* out, float number);
char* write_json_float(char* out, double number);

void append_json_float(Buffer& out, std::floating_point auto number) {
  out.advance_to(write_json_float(out.room(max_float_bytes), number));
}

}  // namespace tailrace
