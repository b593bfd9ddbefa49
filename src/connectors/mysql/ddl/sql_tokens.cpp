#include "connectors/mysql/ddl/sql_tokens.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::mysql {
namespace {

bool is_ascii(char byte) { return static_cast<std::uint8_t>(byte) < 0x80; }

// Brackets quote names under MariaDB's MSSQL mode, and are a syntax error anywhere else.
bool opens_quote(char byte) { return byte == '`' || byte == '\'' || byte == '"' || byte == '['; }
char closing_quote(char opening) { return opening == '[' ? ']' : opening; }

// `--` needs a space or a control character after it: `1--1` is a subtraction.
bool starts_line_comment(Bytes text) {
  if (text.starts_with('#')) return true;
  if (!text.starts_with("--")) return false;
  return text.size() == 2 || static_cast<std::uint8_t>(text[2]) <= ' ' || text[2] == '\x7f';
}

// `\%` and `\_` stay as they are, for LIKE.
std::string unescaped(char letter) {
  constexpr std::string_view letters = "0bnrtZ";
  constexpr std::string_view meanings{"\0\b\n\r\t\x1a", 6};
  if (letter == '%' || letter == '_') return {'\\', letter};
  const std::size_t found = letters.find(letter);
  return {found == std::string_view::npos ? letter : meanings[found]};
}

// The version that may open an executable comment has five or six digits.
std::size_t version_bytes(Bytes text) {
  std::size_t digits = 0;
  while (digits < 6 && digits < text.size() && is_digit(text[digits])) ++digits;
  return digits >= 5 ? digits : 0;
}

}  // namespace

SqlTokens::SqlTokens(Bytes sql, const SqlContext& context) : context_{&context}, rest_{sql} {
  next();
}

bool SqlTokens::at(std::string_view keyword) const {
  return kind_ == Kind::word && equal_ignoring_case(text_, keyword);
}

void SqlTokens::next() {
  // Even a reserved word is a name when it touches a dot, or follows the `@` of a variable.
  const bool follows_qualifier = (at('.') || at('@')) && !rest_.empty() && is_word_byte(rest_[0]);
  skip_blanks();
  std::size_t size = 0;
  if (rest_.empty()) {
    kind_ = Kind::end;
  } else if (opens_quote(rest_[0])) {
    size = quoted_bytes();
    kind_ = size == Bytes::npos ? Kind::unclosed_quote : Kind::quoted;
  } else if (is_word_byte(rest_[0])) {
    size = word_bytes();
    const bool qualifies =
        size + 1 < rest_.size() && rest_[size] == '.' && is_word_byte(rest_[size + 1]);
    kind_ = follows_qualifier || qualifies ? Kind::name_only_word : Kind::word;
  } else {
    kind_ = Kind::symbol;
    size = 1;
  }
  text_ = rest_.substr(0, size);
  rest_.remove_prefix(text_.size());
}

void SqlTokens::skip() {
  std::size_t depth = 0;
  do {
    if (at('(')) ++depth;
    if (at(')') && depth > 0) --depth;
    next();
  } while (depth > 0 && !at_end());
}

bool SqlTokens::skip_past(std::string_view keyword) {
  while (!at_end() && !at(keyword)) skip();
  return accept(keyword);
}

bool SqlTokens::accept_phrase(std::initializer_list<std::string_view> keywords) {
  SqlTokens ahead = *this;
  for (const std::string_view keyword : keywords) {
    if (!ahead.accept(keyword)) return false;
  }
  *this = ahead;
  return true;
}

std::optional<std::string> SqlTokens::take_text() {
  if (at_end() || at_unclosed_quote() || kind_ == Kind::symbol) return std::nullopt;
  std::string text = context_->charset.to_utf8(kind_ == Kind::quoted ? unquoted(false) : text_);
  next();
  return text;
}

std::string SqlTokens::take_string() {
  std::string bytes = unquoted((context_->sql_mode & no_backslash_escapes) == 0);
  next();
  return bytes;
}

std::optional<TableName> SqlTokens::take_table() {
  accept('.');  // MariaDB still reads `.t` as `t`.
  std::optional<std::string> first = take_text();
  if (!first || first->empty()) return std::nullopt;
  if (!accept('.')) return TableName{std::string{context_->database}, std::move(*first)};
  std::optional<std::string> second = take_text();
  if (!second || second->empty()) return std::nullopt;
  return TableName{std::move(*first), std::move(*second)};
}

void SqlTokens::skip_blanks() {
  while (!rest_.empty()) {
    if (is_space(rest_[0])) {
      rest_.remove_prefix(1);
    } else if (starts_line_comment(rest_)) {
      skip_through("\n");
    } else if (!skip_comment_delimiter()) {
      return;
    }
  }
}

// Skips a plain comment whole, but of an executable comment only the delimiters. Its version need
// not be compared: a server that does not run one blanks out the `!` before logging it.
bool SqlTokens::skip_comment_delimiter() {
  if (in_executable_comment_ && rest_.starts_with("*/")) {
    in_executable_comment_ = false;
    rest_.remove_prefix(2);
    return true;
  }
  if (!rest_.starts_with("/*")) return false;
  rest_.remove_prefix(2);
  if (context_->flavor == Flavor::mariadb && rest_.starts_with("M!")) rest_.remove_prefix(1);
  if (rest_.starts_with('!')) {
    in_executable_comment_ = true;
    rest_.remove_prefix(1 + version_bytes(rest_.substr(1)));
  } else {
    skip_through("*/");
  }
  return true;
}

void SqlTokens::skip_through(std::string_view terminator) {
  const std::size_t found = rest_.find(terminator);
  rest_.remove_prefix(found == Bytes::npos ? rest_.size() : found + terminator.size());
}

bool SqlTokens::is_string_quote(char quote) const {
  return quote == '\'' || (quote == '"' && (context_->sql_mode & ansi_quotes) == 0);
}

bool SqlTokens::is_space(char byte) const {
  if (is_ascii(byte)) return byte == ' ' || (byte >= '\t' && byte <= '\r');
  // One-byte charsets that have a no-break space, at one of these two bytes, count it too.
  return (byte == '\xa0' || byte == '\xff') && context_->charset.to_utf8({&byte, 1}) == "\u00a0";
}

bool SqlTokens::is_word_byte(char byte) const {
  if (!is_ascii(byte)) return !is_space(byte);
  return is_alphanumeric(byte) || byte == '_' || byte == '$';
}

// In sjis, gbk and big5 a character's second byte may look like a backslash or a backtick.
std::size_t SqlTokens::character_bytes(Bytes text) const {
  return is_ascii(text[0]) ? 1 : context_->charset.first_character_bytes(text);
}

std::size_t SqlTokens::word_bytes() const {
  std::size_t size = 0;
  while (size < rest_.size() && is_word_byte(rest_[size])) {
    size += character_bytes(rest_.substr(size));
  }
  return size;
}

std::size_t SqlTokens::quoted_bytes() const {
  const char quote = closing_quote(rest_[0]);
  const bool has_escapes =
      is_string_quote(quote) && (context_->sql_mode & no_backslash_escapes) == 0;
  std::size_t size = 1;
  while (size < rest_.size()) {
    if (rest_[size] == quote) {
      if (size + 1 == rest_.size() || rest_[size + 1] != quote) return size + 1;
      size += 2;
    } else {
      size += has_escapes && rest_[size] == '\\' ? 2 : character_bytes(rest_.substr(size));
    }
  }
  return Bytes::npos;
}

std::string SqlTokens::unquoted(bool has_escapes) const {
  const char quote = closing_quote(text_[0]);
  std::string text;
  for (Bytes inside = text_.substr(1, text_.size() - 2); !inside.empty();) {
    if (has_escapes && inside.size() > 1 && inside[0] == '\\') {
      text += unescaped(inside[1]);
      inside.remove_prefix(2);
      continue;
    }
    if (inside.size() > 1 && inside[0] == quote && inside[1] == quote) inside.remove_prefix(1);
    const std::size_t size = character_bytes(inside);
    text += inside.substr(0, size);
    inside.remove_prefix(size);
  }
  return text;
}

}  // namespace tailrace::mysql
