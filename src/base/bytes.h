#pragma once

#include <bit>
#include <string_view>

namespace tailrace {

// A view of bytes that need not be text.
using Bytes = std::string_view;

static_assert(std::endian::native == std::endian::little, "wire integers are loaded in place");

}  // namespace tailrace
