#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// UTF-8 text as a terminal shows it.
namespace tailrace::shell {

// Makes the C library, and so libedit, read UTF-8 whatever the user's locale. Call it first.
void use_utf8();

[[nodiscard]] bool is_utf8(std::string_view text);

// With `\t`, `\n`, `\r`, `\x1b` or `\u202e` for each character that would steer a terminal.
// `reversible` also doubles backslashes.
[[nodiscard]] std::string escaped(std::string_view text, bool reversible = false);

// In columns.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace tailrace::shell
