#pragma once

#include <optional>
#include <string>
#include <string_view>

// For parsers of what people type and paste.
namespace tailrace {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_alphanumeric(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
// False for empty text.
[[nodiscard]] bool all_digits(std::string_view text);
// Whether `text` has only ASCII letters, digits and the characters of `punctuation`.
[[nodiscard]] bool is_made_of(std::string_view text, std::string_view punctuation);

// Without a leading byte order mark, and without white space at either end.
[[nodiscard]] std::string_view trim_typed(std::string_view text);

// Without the pair of single or double quotes around it, if it has one.
[[nodiscard]] std::string_view unquoted(std::string_view text);

// A settings file's text, with lines that end in `\n`. Throws Error, which quotes none of it.
[[nodiscard]] std::string read_typed_file(const std::string& path);

struct Cut {
  std::string_view before;
  std::optional<std::string_view> after;  // Nothing if there is no separator.
};
// Splits at the first `separator`.
[[nodiscard]] Cut cut(std::string_view text, char separator);

// If `text` starts with a character that word processors and web pages put in the place of an
// ASCII one, its name, such as "a curly quote".
[[nodiscard]] std::optional<std::string_view> lookalike_at(std::string_view text);

// Whether `text` starts with a byte that a name may have without quotes.
[[nodiscard]] bool is_name_character_at(std::string_view text);

// Whether `text` has a parameter such as `&password=` or `;pwd=`.
[[nodiscard]] bool has_secret_parameter(std::string_view text);

// Whether `text` looks like a URL or a connection string, however mistyped. No message repeats
// such text. A path that starts at `/` or `.` may have `:` and `@` in its names.
[[nodiscard]] bool may_hold_secret(std::string_view text);

// In quotes, for a message. Long text is cut short, and text that may hold a secret is left out.
[[nodiscard]] std::string quoted_excerpt(std::string_view text);

}  // namespace tailrace
