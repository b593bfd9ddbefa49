#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/lexer.h"
#include "sql/problem.h"

namespace tailrace::sql {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view white_space = " \t\r\n";
constexpr std::size_t shown_before = 70;
constexpr std::size_t shown_after = 30;

bool starts_character(char c) { return (c & 0xc0) != 0x80; }

// As in `SET name TO value`, with the white space before it.
bool is_word_to(std::string_view text) {
  return text.size() > 3 && white_space.find(text[0]) != npos &&
         equal_ignoring_case(text.substr(1, 2), "to") && white_space.find(text[3]) != npos;
}

// Finds the bytes to hide. The text did not parse, so the grammar cannot say where its strings
// are; whenever that is in doubt, everything from there on is hidden.
class SecretFinder {
 public:
  explicit SecretFinder(std::string_view sql) : sql_{sql}, hidden_(sql.size()) {}

  std::vector<bool> find() && {
    while (at_ < sql_.size()) step();
    return std::move(hidden_);
  }

 private:
  void step() {
    const std::string_view rest = sql_.substr(at_++);
    const char c = rest.front();
    // A quoted name is passed piece by piece, so its whole token is not looked for each time.
    const Token token = first_token(c == '`' ? "" : rest);
    if (c == '\'' || c == '"') {
      hide_string(token);
    } else if (c == '`') {
      pass_quoted_name();
    } else if (c == '=') {
      hide_bare_value();
    } else if (is_word_to(rest)) {
      at_ += 2;
      hide_bare_value();
    } else if (token.kind == Token::Kind::comment) {
      const std::size_t end = at_ - 1 + token.text.size();
      at_ += c == '/' ? 1 : 0;
      hide_until(end);
    } else if (std::string_view{":/?&@"}.find(c) != npos || lookalike_at(rest)) {
      while (at_ < sql_.size() && !starts_character(sql_[at_])) ++at_;
      hide_until(npos);
    }
  }

  void hide_until(std::size_t end) {
    for (end = std::min(end, sql_.size()); at_ < end; ++at_) hidden_[at_] = true;
  }

  void hide_string(const Token& token) {
    hide_until(token.is_closed ? at_ + token.text.size() - 2 : npos);
    if (!token.is_closed || ++at_ == sql_.size()) return;
    // With text right behind it, that quote was rather an opening one, or part of a password.
    if (std::string_view{" \t\r\n,);"}.find(sql_[at_]) == npos) hide_until(npos);
  }

  void pass_quoted_name() {
    const std::size_t close = sql_.find_first_of("`:=", at_);
    if (close == npos || sql_[close] != '`') return hide_until(npos);
    at_ = close + 1;
  }

  void hide_bare_value() {
    at_ = std::min(sql_.find_first_not_of(white_space, at_), sql_.size());
    const std::string_view rest = sql_.substr(at_);
    if (rest.starts_with('\'') || rest.starts_with('"') || lookalike_at(rest)) return;
    const std::size_t end = sql_.find_first_of(",'\"`:{", at_);
    hide_until(end != npos && sql_[end] == ',' ? end : npos);
  }

  std::string_view sql_;
  std::vector<bool> hidden_;
  std::size_t at_ = 0;
};

std::size_t line_start(std::string_view sql, std::size_t offset) {
  const std::size_t line_break = sql.substr(0, offset).rfind('\n');
  return line_break == npos ? 0 : line_break + 1;
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

// The offset in `text` of the character that holds byte `offset`.
std::size_t character_start(std::string_view text, std::size_t offset) {
  while (offset > 0 && offset < text.size() && !starts_character(text[offset])) --offset;
  return offset;
}

}  // namespace

std::string line_and_column(std::string_view sql, std::size_t offset) {
  const std::string_view before = sql.substr(0, offset);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     count_characters(before.substr(line_start(sql, offset))) + 1);
}

std::string masked_excerpt(std::string_view sql, std::size_t offset, std::string_view plain) {
  std::vector<bool> hidden = SecretFinder{sql}.find();
  if (!plain.empty() && plain.find("://") == npos && !has_secret_parameter(plain))
    std::fill_n(hidden.begin() + (plain.data() - sql.data()), plain.size(), false);
  const std::size_t start = line_start(sql, offset);
  const std::size_t end = std::min(sql.find_first_of("\r\n", offset), sql.size());
  std::string before;
  std::string after;
  for (std::size_t i = start; i < end; ++i) {
    std::string& shown = i < offset ? before : after;
    if (!hidden[i]) {
      shown += static_cast<unsigned char>(sql[i]) < 0x20 ? ' ' : sql[i];
    } else if (i == start || !hidden[i - 1]) {
      shown += "***";
    }
  }
  if (before.size() > shown_before) {
    before = "..." + before.substr(character_start(before, before.size() - shown_before));
  }
  if (after.size() > shown_after) {
    after = after.substr(0, character_start(after, shown_after)) + "...";
  }
  return fmt::format("    {}{}\n    {}^", before, after,
                     std::string(count_characters(before), ' '));
}

}  // namespace tailrace::sql
