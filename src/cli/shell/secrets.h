#pragma once

#include <string_view>

namespace tailrace::shell {

// Whether a statement may be written to the history file. Whatever is in doubt may not.
[[nodiscard]] bool is_free_of_secrets(std::string_view statement);

}  // namespace tailrace::shell
