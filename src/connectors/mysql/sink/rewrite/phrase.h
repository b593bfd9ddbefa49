#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql::rewrite {

using Keywords = std::initializer_list<std::string_view>;

// The same tokens without comments, and without the markers of those that the server ran.
[[nodiscard]] std::string without_comments(Bytes sql, const SqlContext& context);

// A stretch of SQL without comments, which hands out its parts as they are written. The text and
// the context must outlive it and its parts. Throws Error where a part is missing.
class Phrase : public SqlTokens {
 public:
  Phrase(Bytes sql, const SqlContext& context)
      : SqlTokens{sql, context}, end_{sql.data() + sql.size()} {}

  // All that has not been taken.
  [[nodiscard]] std::string text() const;
  // These two look ahead, outside parentheses.
  [[nodiscard]] bool has(Keywords any) const;
  [[nodiscard]] bool at_phrase(Keywords words) const { return Phrase{*this}.accept_phrase(words); }

  // One token or one pair of parentheses, with any parentheses that touch it.
  std::string take();
  std::string take_name();
  // What the parentheses that come next hold.
  Phrase take_group();
  // One token, and then all before the first of `stops` that is outside parentheses.
  Phrase take_until(Keywords stops);
  // All that is left, cut at the commas.
  std::vector<Phrase> take_list();

 private:
  [[nodiscard]] Phrase since(const char* begin) const;

  const char* end_;
};

// Adds `words` after a space, if both have any.
void append(std::string& sql, std::string_view words);

[[noreturn]] void cannot(const std::string& why);

}  // namespace tailrace::mysql::rewrite
