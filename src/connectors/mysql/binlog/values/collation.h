#pragma once

#include <cstdint>
#include <optional>

#include "change/charset/charset.h"

namespace tailrace::mysql::binlog {

// The charset of a collation id, as table maps and query events give it. The two servers number
// collations differently.
[[nodiscard]] std::optional<Charset> charset_of_collation(std::uint64_t id, Flavor flavor);

}  // namespace tailrace::mysql::binlog
