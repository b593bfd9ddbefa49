#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/table_filter.h"

// Expressions and queries as they were typed. The syntax is MySQL's.
namespace tailrace::sql {

// This is room for an IN list of some ten thousand ids.
inline constexpr std::size_t max_query_bytes = 256 << 10;
inline constexpr unsigned max_expression_depth = 100;

struct Expr {
  enum class Kind : std::uint8_t {
    null,
    number,    // Its digits.
    string,    // Its characters, without quotes or escapes.
    bytes,     // Those of a hex literal.
    column,    // Its name.
    previous,  // A column of `cdc_prev`; or, without a name, all of it.
    word,      // A unit, a type or a collation, in lower case and made of name characters.
    call,      // A function or an operator, in lower case.
  };

  Kind kind = Kind::null;
  std::string text;
  std::vector<Expr> arguments;
  std::size_t offset = 0;  // In the text that was parsed.
  unsigned depth = 1;
  bool is_double_quoted = false;

  [[nodiscard]] bool is_call(std::string_view name) const {
    return kind == Kind::call && text == name;
  }
  // Whether `test` holds for this, or for anything in it.
  [[nodiscard]] bool has(const std::function<bool(const Expr&)>& test) const;
  // `cdc_prev` or `event_op()`.
  [[nodiscard]] bool asks_for_event() const;
  // Those two, or the change's time.
  [[nodiscard]] bool depends_on_event() const;
};

inline constexpr std::string_view change_time_column = "crdb_internal_mvcc_timestamp";

struct SelectItem {
  Expr value;  // For a star: a column, or one of `cdc_prev`, without a name.
  std::string name;
  bool is_star = false;
};

struct Select {
  std::vector<SelectItem> list;
  TablePattern table;  // Its database is empty if the query names none.
  std::size_t table_offset = 0;
  std::optional<Expr> where;
  std::size_t bytes = 0;  // Up to the end of its last token.
};

// Both stop before the first token that cannot go on, and throw Problem.
[[nodiscard]] Select parse_select(std::string_view text);
// Starts at `offset`, and moves that to the token after the expression.
[[nodiscard]] Expr parse_expression(std::string_view text, std::size_t& offset);

// SQL for the servers, which has none of the typed text but names in backticks, numbers, and
// strings that need no escape. `name_of` gives a column's name there.
[[nodiscard]] std::string to_sql(
    const Expr& expr, const std::function<std::string(const std::string&)>& name_of = {});
[[nodiscard]] std::string name_sql(std::string_view name);
[[nodiscard]] std::string string_sql(std::string_view utf8);

}  // namespace tailrace::sql
