#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

using RecordHeaders = std::vector<std::pair<std::string, std::string>>;

// Adds a header for each member of the JSON object `utf8`, in its order: a string's text, or any
// other value's JSON. A member that is null gives none, nor does `null` or empty text. Returns
// false for anything else.
[[nodiscard]] bool add_json_headers(RecordHeaders& headers, Bytes utf8);

}  // namespace tailrace
