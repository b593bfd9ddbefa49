#pragma once

#include <cstddef>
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
  std::string_view plain = {};  // A part of the text that is known to be a query, and no secret.
};

// `text` as a grammar takes it. Throws UsageError if it is too long or not UTF-8. `role` is what
// messages call it.
[[nodiscard]] std::string_view parsable(std::string_view text, std::string_view role);

// Shows where in `text` the problem is, without secrets. `form` is the fix for a syntax error.
[[nodiscard]] UsageError to_error(const Problem& problem, std::string_view text,
                                  std::string_view role, std::string_view form);

// `line 2, column 7`, counted in characters from 1. `offset` is in bytes.
[[nodiscard]] std::string line_and_column(std::string_view sql, std::size_t offset);

// Two indented lines: the text around `offset`, and a caret under it. Whatever could be a secret
// reads `***`: strings, values, comments, and all that follows a mistake in the quoting; but not
// `plain`, which is a part of `sql`.
[[nodiscard]] std::string masked_excerpt(std::string_view sql, std::size_t offset,
                                         std::string_view plain = {});

}  // namespace tailrace::sql
