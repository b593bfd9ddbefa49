#include "sql/expression/cursor.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/lexer.h"
#include "sql/problem.h"

namespace tailrace::sql {
namespace {

constexpr std::string_view reserved_words =
    " and as between binary case collate distinct div else false from group having in interval into"
    " is join left like limit mod not null on or order regexp right rlike select then true union"
    " using when where with xor ";

bool is_word_character_at(std::string_view text) {
  return !text.empty() && text.front() != '-' && is_name_character_at(text);
}

std::size_t digits_from(std::string_view text, std::size_t at) {
  while (at < text.size() && is_digit(text[at])) ++at;
  return at;
}

// `\%` and `\_` keep their backslash, for LIKE.
void append_escaped(std::string& out, char letter) {
  constexpr std::string_view letters = "0bnrtZ";
  constexpr char characters[] = {'\0', '\b', '\n', '\r', '\t', '\x1a'};
  if (letter == '%' || letter == '_') out += '\\';
  const std::size_t known = letters.find(letter);
  out += known == std::string_view::npos ? letter : characters[known];
}

}  // namespace

Cursor::Cursor(std::string_view text, std::size_t offset)
    : text_{text}, start_{offset}, offset_{offset}, end_of_last_{offset} {
  advance(0);
}

std::string_view Cursor::advance(std::size_t bytes) {
  const std::string_view passed = rest().substr(0, bytes);
  if (offset_ + bytes - start_ > max_query_bytes) {
    fail(fmt::format("a query may have at most {} KiB", max_query_bytes >> 10), Fix{"shorten it"});
  }
  if (!is_utf8(passed)) fail("this is not UTF-8", Fix{"save it as UTF-8, or write bytes as x'00'"});
  end_of_last_ = offset_ += bytes;
  for (Token token = first_token(rest());
       token.kind == Token::Kind::space || token.kind == Token::Kind::comment;
       token = first_token(rest())) {
    if (!token.is_closed) fail("this comment never ends");
    // The servers would run these.
    if (token.text.starts_with("/*!") || token.text.starts_with("/*M!") ||
        (token.text.starts_with("--") && !trim(token.text.substr(2, 1)).empty())) {
      fail("this may or may not be a comment", Fix{"put a space after -- or /*, or write - -"});
    }
    offset_ += token.text.size();
  }
  return passed;
}

std::string_view Cursor::bare_word() const {
  std::size_t size = 0;
  while (is_word_character_at(rest().substr(size))) ++size;
  return rest().substr(0, size);
}

std::string Cursor::word() const { return lower_case(bare_word()); }

bool Cursor::sees(std::string_view token) const {
  if (!is_alphanumeric(token.front())) return rest().starts_with(token);
  return equal_ignoring_case(rest().substr(0, token.size()), token) &&
         !is_word_character_at(rest().substr(token.size()));
}

bool Cursor::take(std::string_view token) {
  if (!sees(token)) return false;
  advance(token.size());
  return true;
}

void Cursor::expect(std::string_view token) {
  if (take(token)) return;
  std::string shown{token};
  for (char& c : shown) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  fail("expected " + shown);
}

std::optional<std::string> Cursor::take_name() {
  if (sees("`")) {
    const Token token = first_token(rest());
    if (!token.is_closed) fail("this quote is never closed");
    if (token.text.size() == 2) fail("this name is empty");
    return unquote(advance(token.text.size()));
  }
  const std::string_view name = bare_word();
  if (name.empty() || reserved_words.find(" " + lower_case(name) + " ") != std::string_view::npos)
    return std::nullopt;
  return std::string{advance(name.size())};
}

std::string Cursor::expect_name(std::string_view what) {
  std::optional<std::string> name = sees("\"") || sees("'") ? take_string() : take_name();
  if (!name || name->empty()) fail(fmt::format("expected {}", what));
  return std::move(*name);
}

// Our lexer ends a string at a quote, whatever stands before that.
std::string Cursor::take_string() {
  const Token token = first_token(rest());
  if (!token.is_closed) fail("this quote is never closed");
  const std::string typed = unquote(token.text);
  std::string text;
  for (std::size_t i = 0; i < typed.size(); ++i) {
    if (typed[i] != '\\') {
      text += typed[i];
    } else if (++i < typed.size() && typed[i] != token.text.front()) {
      append_escaped(text, typed[i]);
    } else {
      fail("a backslash stands before a quote in this string",
           Fix{"double a quote to have it in a string, and a backslash too"});
    }
  }
  advance(token.text.size());
  return text;
}

std::optional<Expr> Cursor::take_number() {
  const std::string_view text = rest();
  const std::size_t whole = digits_from(text, 0);
  std::size_t end = text.substr(whole).starts_with('.') ? digits_from(text, whole + 1) : whole;
  if (whole == 0 && end <= 1) return std::nullopt;
  if (equal_ignoring_case(text.substr(end, 1), "e")) {
    const std::size_t sign = text.substr(end + 1, 1).find_first_of("+-") == 0 ? 1 : 0;
    const std::size_t last = digits_from(text, end + 1 + sign);
    if (last != end + 1 + sign) end = last;
  }
  if (is_word_character_at(text.substr(end))) return std::nullopt;  // A name, such as `2fa`.
  Expr number{.kind = Expr::Kind::number, .offset = offset_};
  number.text = lower_case(advance(end));
  return number;
}

std::optional<Expr> Cursor::take_literal() {
  Expr literal{.kind = Expr::Kind::string, .offset = offset_, .is_double_quoted = sees("\"")};
  if (sees("'") || sees("\"")) {
    literal.text = take_string();
    return literal;
  }
  const bool is_quoted_hex = equal_ignoring_case(rest().substr(0, 2), "x'");
  if (!is_quoted_hex && !rest().starts_with("0x")) return take_number();
  const std::string_view token =
      is_quoted_hex ? rest().substr(0, 1 + first_token(rest().substr(1)).text.size()) : bare_word();
  const std::optional<std::string> bytes =
      from_hex(is_quoted_hex ? unquote(token.substr(1)) : std::string{token.substr(2)});
  if (!bytes || token.size() < 3 || (is_quoted_hex && !token.ends_with('\'')))
    fail("expected pairs of hex digits");
  advance(token.size());
  literal.kind = Expr::Kind::bytes;
  literal.text = *bytes;
  return literal;
}

void Cursor::fail(const std::string& cause, const Fix& fix) const {
  const std::string_view plain = text_.substr(start_, offset_ - start_);
  if (const auto name = lookalike_at(rest())) {
    throw Problem{rest().data(), fmt::format("this is {}", *name),
                  Fix{"type it again in plain characters, with straight quotes (')"},
                  Problem::Kind::meaning, plain};
  }
  throw Problem{rest().data(), cause, fix,
                fix.text.empty() ? Problem::Kind::syntax : Problem::Kind::meaning, plain};
}

}  // namespace tailrace::sql
