#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tailrace {

// `line 2, column 7`, counted in characters from 1. `offset` is in bytes.
[[nodiscard]] std::string line_and_column(std::string_view sql, std::size_t offset);

// Two indented lines: the text around `offset`, and a caret under it. Whatever could be a secret
// reads `***`: strings, values, comments, and all that follows a slip in the quoting.
[[nodiscard]] std::string masked_excerpt(std::string_view sql, std::size_t offset);

}  // namespace tailrace
