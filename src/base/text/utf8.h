#pragma once

#include "base/bytes.h"

namespace tailrace {

// Whether a JSON string would be written without a `\ufffd` for any byte.
[[nodiscard]] bool is_utf8(Bytes bytes);

}  // namespace tailrace
