#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "sql/expression/syntax.h"

namespace tailrace::sql {

// Goes through the tokens of a query. It always stands at a token, or at the end. Its calls throw
// Problem.
class Cursor {
 public:
  Cursor(std::string_view text, std::size_t offset);

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t end_of_last() const { return end_of_last_; }

  // `token` is a word in lower case, or punctuation.
  [[nodiscard]] bool sees(std::string_view token) const;
  bool take(std::string_view token);
  void expect(std::string_view token);

  // The bare word here, in lower case; empty if there is none.
  [[nodiscard]] std::string word() const;
  // A bare word that is not reserved, or a name in backticks.
  [[nodiscard]] std::optional<std::string> take_name();
  // The same, or a string.
  [[nodiscard]] std::string expect_name(std::string_view what);
  [[nodiscard]] std::optional<Expr> take_literal();

  // Without a fix, it is a syntax error.
  [[noreturn]] void fail(const std::string& cause, const Fix& fix = {}) const;

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(offset_); }
  [[nodiscard]] std::string_view bare_word() const;
  std::string_view advance(std::size_t bytes);
  [[nodiscard]] std::string take_string();
  [[nodiscard]] std::optional<Expr> take_number();

  std::string_view text_;
  std::size_t start_;
  std::size_t offset_;
  std::size_t end_of_last_;
};

}  // namespace tailrace::sql
