#include "connectors/mysql/ddl/schema/syntax.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::mysql::syntax {

// A string may be a password, so only a word is repeated.
void unexpected(const SqlTokens& sql) {
  if (sql.at_end()) throw CannotFollow{"it ends where more was expected"};
  throw CannotFollow{fmt::format("tailrace does not know its syntax at {}",
                                 sql.at_quoted() || sql.at_unclosed_quote()
                                     ? "a quote"
                                     : quoted_excerpt(Charset{}.to_utf8(sql.spelling())))};
}

std::string take_identifier(SqlTokens& sql) {
  for (;;) {
    std::optional<std::string> name = sql.take_text();
    if (!name) unexpected(sql);
    if (!sql.accept('.')) return std::move(*name);
  }
}

TableName take_table_name(SqlTokens& sql) {
  std::optional<TableName> name = sql.take_table();
  if (!name) unexpected(sql);
  return std::move(*name);
}

unsigned take_count(SqlTokens& sql) {
  const std::optional<unsigned> count = parse_number<unsigned>(sql.spelling());
  if (!count) unexpected(sql);
  sql.next();
  return *count;
}

std::string take_brackets(SqlTokens& sql) {
  expect(sql, '(');
  std::string text;
  for (std::size_t depth = 1;; sql.next()) {
    if (sql.at_end()) unexpected(sql);
    if (sql.at('(')) ++depth;
    if (sql.at(')') && --depth == 0) break;
    if (!text.empty()) text += ' ';
    text += Charset{}.to_utf8(sql.context().charset.to_utf8(sql.spelling()));
  }
  sql.next();
  return text;
}

void skip_value(SqlTokens& sql) {
  sql.accept('=');
  if (sql.at('(')) {
    take_brackets(sql);
  } else {
    take_identifier(sql);
  }
}

bool accept_engine_option(SqlTokens& sql) {
  SqlTokens ahead = sql;
  if (sql.context().flavor != Flavor::mariadb || !ahead.take_text() || !ahead.at('=')) return false;
  skip_value(sql = ahead);
  return true;
}

bool accept_charset(SqlTokens& sql, std::string& charset) {
  const bool is_collation = sql.accept("COLLATE");
  if (!is_collation && !sql.accept("CHARSET") && !sql.accept_phrase({"CHARACTER", "SET"}) &&
      !sql.accept_phrase({"CHAR", "SET"})) {
    return false;
  }
  sql.accept('=');
  const std::string name = lower_case(take_identifier(sql));
  // MariaDB's newest collations go with any Unicode charset, and need not name one.
  if (is_collation && (name == "default" || name.starts_with("uca"))) return true;
  if (name == "default") {
    charset = name;
  } else if (const auto known = Charset::named(cut(name, '_').before, sql.context().flavor)) {
    charset = known->name();
  } else {
    throw CannotFollow{"tailrace does not know the charset of " + quoted_excerpt(name)};
  }
  return true;
}

}  // namespace tailrace::mysql::syntax
