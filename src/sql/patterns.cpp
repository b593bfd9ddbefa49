// The text of name patterns:
//
//   list    dotted [, dotted]...
//   dotted  name [. name]... [?]      the `?` only in exclusions
//   name    any run of bare characters, `*`, `quoted` and "quoted"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/lexer.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

struct Dotted : std::vector<NamePattern> {
  bool is_optional = false;
};

class ListParser {
 public:
  explicit ListParser(std::string_view text) : text_{trim_typed(text)}, rest_{text_} {}

  std::vector<Dotted> parse(bool may_be_optional) {
    std::vector<Dotted> list;
    if (rest_.empty()) return list;
    do {
      Dotted& dotted = list.emplace_back();
      do {
        dotted.push_back(read_name());
      } while (take('.'));
      dotted.is_optional = may_be_optional && take('?');
    } while (take(','));
    if (!rest_.empty()) reject_next("a dot or a comma");
    return list;
  }

 private:
  bool take(char separator) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(separator)) return false;
    rest_ = trim(rest_.substr(1));
    return true;
  }

  NamePattern read_name() {
    std::vector<std::string> pieces{""};
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == '`' || c == '"') {
        const sql::Token quoted = sql::first_token(rest_);
        if (!quoted.is_closed) reject(fmt::format("a {} is never closed", c));
        pieces.back() += sql::unquote(quoted.text);
        rest_.remove_prefix(quoted.text.size());
        continue;
      }
      if (c == '*') {
        if (pieces.size() == 1 || !pieces.back().empty()) pieces.emplace_back();
      } else if (is_name_character_at(rest_)) {
        pieces.back() += c;
      } else {
        break;
      }
      rest_.remove_prefix(1);
    }
    if (pieces.size() == 1 && pieces.front().empty()) reject_next("a name");
    return NamePattern{std::move(pieces)};
  }

  [[noreturn]] void reject_next(std::string_view expected) const {
    if (rest_.empty()) reject(fmt::format("{} is missing", expected));
    if (const auto lookalike = lookalike_at(rest_)) reject(fmt::format("there is {}", *lookalike));
    reject(fmt::format("{} was expected", expected));
  }

  // Shows only what parsed: the rest could be a misplaced URL with its password.
  [[noreturn]] void reject(std::string_view problem) const {
    const std::string_view parsed = trim(text_.substr(0, text_.size() - rest_.size()));
    throw UsageError{
        fmt::format("in a list of names, {} {}", problem,
                    parsed.empty() ? "at the start" : "after " + quoted_excerpt(parsed)),
        Fix{"write db.table, with commas between names, * as the wildcard, and backticks around a "
            "name with odd characters: shop.`order items`"}};
  }

  std::string_view text_;
  std::string_view rest_;
};

[[noreturn]] void reject_too_long(const Dotted& dotted, std::string_view form) {
  std::vector<std::string> parts;
  for (const NamePattern& part : dotted) parts.push_back(part.text());
  const std::string cause = fmt::format("{} has {} parts, but the form is {}",
                                        quoted_excerpt(join(parts, ".")), parts.size(), form);
  if (!equal_ignoring_case(parts[1], "public")) {
    throw UsageError{cause, Fix{"put backticks around a name that holds a dot"}};
  }
  parts.erase(parts.begin() + 1);
  throw UsageError{cause, Fix{"MySQL has no schemas inside a database: write " + join(parts, ".")}};
}

}  // namespace

std::vector<TablePattern> parse_tables(std::string_view text, std::string_view default_database) {
  std::vector<TablePattern> tables;
  for (Dotted& dotted : ListParser{text}.parse(false)) {
    if (dotted.size() > 2) reject_too_long(dotted, "db.table");
    if (dotted.size() == 1) {
      const std::string table = dotted.front().text();
      if (default_database.empty()) {
        throw UsageError{fmt::format("the table {} has no database", quoted_excerpt(table)),
                         Fix{"write it as db.table, or end the source URL with /db"}};
      }
      dotted.insert(dotted.begin(), NamePattern::exactly(std::string{default_database}));
    }
    tables.push_back({dotted[0], dotted[1]});
  }
  if (tables.empty()) throw UsageError{"a table's name is empty", Fix{"write it as db.table"}};
  return tables;
}

std::vector<TablePattern> parse_excluded_tables(std::string_view text) {
  std::vector<TablePattern> tables;
  for (Dotted& dotted : ListParser{text}.parse(true)) {
    if (dotted.size() > 2) reject_too_long(dotted, "db.table");
    dotted.insert(dotted.begin(), 2 - dotted.size(), NamePattern::anything());
    tables.push_back({dotted[0], dotted[1], !dotted.is_optional});
  }
  return tables;
}

std::vector<ColumnPattern> parse_excluded_columns(std::string_view text) {
  std::vector<ColumnPattern> columns;
  for (Dotted& dotted : ListParser{text}.parse(true)) {
    if (dotted.size() > 3) reject_too_long(dotted, "db.table.column");
    dotted.insert(dotted.begin(), 3 - dotted.size(), NamePattern::anything());
    columns.push_back({{dotted[0], dotted[1]}, dotted[2], !dotted.is_optional});
  }
  return columns;
}

}  // namespace tailrace
