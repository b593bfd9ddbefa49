#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// The bits of sql_mode that decide where a quote ends; the same on both servers.
inline constexpr std::uint64_t ansi_quotes = 1 << 2;
inline constexpr std::uint64_t no_backslash_escapes = 1 << 20;

// Splits SQL into tokens as the server did, one at a time, without the comments. Takes any bytes:
// a quote or comment left open ends with the text. The text and the context must outlive it. Copy
// it to look ahead.
class SqlTokens {
 public:
  SqlTokens(Bytes sql, const SqlContext& context);

  [[nodiscard]] bool at_end() const { return kind_ == Kind::end; }
  [[nodiscard]] bool at_unclosed_quote() const { return kind_ == Kind::unclosed_quote; }
  [[nodiscard]] bool at_quoted() const { return kind_ == Kind::quoted; }
  [[nodiscard]] bool at_word() const {
    return kind_ == Kind::word || kind_ == Kind::name_only_word;
  }
  [[nodiscard]] bool at_string() const { return at_quoted() && is_string_quote(text_[0]); }
  [[nodiscard]] const SqlContext& context() const { return *context_; }
  // The current token as it is written: a view into the text.
  [[nodiscard]] Bytes spelling() const { return text_; }
  // Keywords match in any letter case, and never a quoted or qualified name.
  [[nodiscard]] bool at(std::string_view keyword) const;
  [[nodiscard]] bool at(char symbol) const { return kind_ == Kind::symbol && text_[0] == symbol; }
  [[nodiscard]] bool at_any(std::initializer_list<std::string_view> keywords) const {
    return std::ranges::any_of(keywords, [this](std::string_view keyword) { return at(keyword); });
  }

  void next();
  // Like `next`, but from an opening parenthesis it goes past the one that closes it.
  void skip();
  // Goes just past the next `keyword` outside parentheses, or to the end if there is none.
  bool skip_past(std::string_view keyword);

  // Each goes past what it is given if that comes next, and otherwise stays.
  bool accept(std::string_view keyword) { return next_if(at(keyword)); }
  bool accept(char symbol) { return next_if(at(symbol)); }
  bool accept_any(std::initializer_list<std::string_view> keywords) {
    return next_if(at_any(keywords));
  }
  bool accept_phrase(std::initializer_list<std::string_view> keywords);

  // A word, or what a pair of quotes holds, in UTF-8. Backslashes are kept.
  std::optional<std::string> take_text();
  // The bytes of the string that comes next, in the client's charset, with its escapes resolved.
  std::string take_string();
  // `table` or `database.table`. Neither part of the result is empty if it was written.
  std::optional<TableName> take_table();

 private:
  enum class Kind { end, word, name_only_word, quoted, unclosed_quote, symbol };

  bool next_if(bool matches) {
    if (matches) next();
    return matches;
  }

  void skip_blanks();
  bool skip_comment_delimiter();
  void skip_through(std::string_view terminator);
  [[nodiscard]] bool is_string_quote(char quote) const;
  [[nodiscard]] bool is_space(char byte) const;
  [[nodiscard]] bool is_word_byte(char byte) const;
  [[nodiscard]] std::size_t character_bytes(Bytes text) const;
  [[nodiscard]] std::size_t word_bytes() const;
  [[nodiscard]] std::size_t quoted_bytes() const;  // npos if the quote is never closed.
  [[nodiscard]] std::string unquoted(bool has_escapes) const;

  const SqlContext* context_;
  Kind kind_ = Kind::end;
  Bytes text_;  // The current token, with its quotes.
  Bytes rest_;  // What follows it.
  bool in_executable_comment_ = false;
};

}  // namespace tailrace::mysql
