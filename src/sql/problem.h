#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace tailrace::sql {

// What a grammar throws.
struct Problem {
  enum class Kind { syntax, meaning, not_ours };

  const char* at;
  std::string cause;
  Fix fix = {};
  Kind kind = Kind::meaning;
};

// `text` as a grammar takes it. Throws UsageError if it is too long or not UTF-8. `role` is what
// messages call it.
[[nodiscard]] std::string_view parsable(std::string_view text, std::string_view role);

// Shows the place in `text`, without secrets. `form` is the fix for a syntax error.
[[nodiscard]] UsageError to_error(const Problem& problem, std::string_view text,
                                  std::string_view role, std::string_view form);

}  // namespace tailrace::sql
