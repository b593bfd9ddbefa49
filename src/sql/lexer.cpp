#include "sql/lexer.h"

#include "base/text/text.h"

namespace tailrace::sql {

Token first_token(std::string_view text) {
  using enum Token::Kind;
  constexpr auto none = std::string_view::npos;
  if (text.starts_with('#') || text.starts_with("--"))
    return {comment, text.substr(0, text.find('\n'))};
  if (text.starts_with("/*")) {
    const std::size_t close = text.find("*/", 2);
    return {comment, text.substr(0, close == none ? none : close + 2), close != none};
  }
  if (text.substr(0, 1).find_first_of("'\"`") != 0) {
    return {!text.empty() && trim(text.substr(0, 1)).empty() ? space : other, text.substr(0, 1)};
  }
  std::size_t close = text.find(text.front(), 1);
  while (close != none && text.substr(close + 1).starts_with(text.front()))
    close = text.find(text.front(), close + 2);
  return {quoted, text.substr(0, close == none ? none : close + 1), close != none};
}

std::string unquote(std::string_view token) {
  if (token.find_first_of("'\"`") != 0) return std::string{token};
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); ++i) {
    text += token[i];
    if (token[i] == token.front()) ++i;
  }
  return text;
}

}  // namespace tailrace::sql
