#pragma once

#include <string>
#include <string_view>

// The tokens of our own SQL. The grammars, the shell, lists of names and the masking of secrets all
// find them here, so they agree on where a quote or a comment ends.
namespace tailrace::sql {

struct Token {
  enum class Kind {
    space,    // One character.
    comment,  // `-- ...` and `# ...`, without the line break; or `/* ... */`.
    quoted,   // In ', " or `, which stands for itself where it is doubled.
    other,    // One byte.
  };

  Kind kind = Kind::other;
  std::string_view text;
  bool is_closed = true;  // An unclosed token takes the rest of the text.
};

// Takes any bytes. Empty text gives an empty token.
[[nodiscard]] Token first_token(std::string_view text);

// What a quoted token holds. Any other token is returned as it is.
[[nodiscard]] std::string unquote(std::string_view token);

}  // namespace tailrace::sql
