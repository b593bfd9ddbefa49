#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

// Both give nothing for a text that is not JSON, or has marks.
namespace tailrace::mysql {

// The document with its members sorted, and only the last of those that share a name, which is the
// one that MySQL keeps. Numbers keep their digits.
[[nodiscard]] std::optional<std::string> tidy_json(Bytes json);

// A text that is equal for two documents exactly when they hold the same values. A number with an
// exponent stands for the nearest double, and any other for its digits.
[[nodiscard]] std::optional<std::string> json_meaning(Bytes json);

}  // namespace tailrace::mysql
