#pragma once

#include <string>

#include "base/bytes.h"

namespace tailrace::maxwell {

// A stored geometry as JTS spells well-known text: `POINT (1 2)`. Throws DecodeError.
[[nodiscard]] std::string wkt_of(Bytes stored);

}  // namespace tailrace::maxwell
