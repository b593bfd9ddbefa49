#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

namespace tailrace::migrate {

// The keys and values in a standalone Connect's offset.storage.file.filename. Null values are left
// out. Throws DecodeError.
[[nodiscard]] std::map<std::string, std::string> parse_offsets_file(Bytes contents);

}  // namespace tailrace::migrate
