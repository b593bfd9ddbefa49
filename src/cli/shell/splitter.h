#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/lexer.h"

namespace tailrace::shell {

// A statement without its semicolon, or a command of the shell with its backslash.
struct Entry {
  std::string text;
  std::string one_line;  // A statement without its comments and line breaks.
  std::size_t line = 0;  // Where it starts, from 1.
  bool ends_in_capital_g = false;

  [[nodiscard]] bool is_command() const { return text.starts_with('\\'); }
};

// Finds where statements end. It knows only quotes and comments: the server does the parsing.
class Splitter {
 public:
  // The entries that `line` completes. Throws Error once a statement is too long to send.
  [[nodiscard]] std::vector<Entry> add_line(std::string_view line);
  // What is left when the input ends.
  [[nodiscard]] std::optional<Entry> finish();

  // What the next line continues: a quote character, `*` for a comment, `-` for a statement.
  [[nodiscard]] std::optional<char> unfinished() const;

 private:
  // These return how many bytes they consumed.
  std::size_t step(std::string_view rest, std::vector<Entry>& entries);
  std::size_t take_token(const sql::Token& token, std::size_t skipped = 0);
  std::size_t take_text(std::string_view text);
  std::size_t take_gap(std::string_view gap);

  Entry pending_;
  char inside_ = 0;
  std::size_t line_ = 0;
};

}  // namespace tailrace::shell
