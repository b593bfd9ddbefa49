#pragma once

#include <string>

#include "connectors/mysql/ddl/schema/table_edit.h"

// The pieces that DDL's clauses share. All throw CannotFollow.
namespace tailrace::mysql::syntax {

[[noreturn]] void unexpected(const SqlTokens& sql);
void expect(SqlTokens& sql, auto keyword_or_symbol) {
  if (!sql.accept(keyword_or_symbol)) unexpected(sql);
}

[[nodiscard]] inline bool accept_if_exists(SqlTokens& sql) {
  return sql.accept_phrase({"IF", "EXISTS"});
}
[[nodiscard]] inline bool accept_if_not_exists(SqlTokens& sql) {
  return sql.accept_phrase({"IF", "NOT", "EXISTS"});
}
[[nodiscard]] inline bool at_statement_end(const SqlTokens& sql) {
  return sql.at_end() || sql.at(';');
}

// MariaDB lets a column's name be qualified, and this gives the last part.
std::string take_identifier(SqlTokens& sql);
[[nodiscard]] TableName take_table_name(SqlTokens& sql);
[[nodiscard]] unsigned take_count(SqlTokens& sql);
// Goes past a pair of brackets, and returns their tokens with single spaces between them.
std::string take_brackets(SqlTokens& sql);
// An option's `[=] value`.
void skip_value(SqlTokens& sql);
// MariaDB's `name = value`, which an engine defines for itself.
bool accept_engine_option(SqlTokens& sql);
// CHARACTER SET or COLLATE, which set `charset` if they tell one.
bool accept_charset(SqlTokens& sql, std::string& charset);

// A type, with what may only follow it at once.
void read_type(SqlTokens& sql, ColumnEdit& edit);
// What follows DEFAULT.
void read_default(SqlTokens& sql, DeclaredColumn& column);
// A column's name, its definition and its place. Adds it to `edit`, with the keys that it declares.
void read_column(SqlTokens& sql, const TableName& table, ColumnEdit column, TableEdit& edit);
// Adds a foreign key from just after its REFERENCES, with the index that it brings.
void read_reference(SqlTokens& sql, const TableName& table, ForeignKeyEdit key,
                    const std::string& index_name, TableEdit& edit);

}  // namespace tailrace::mysql::syntax
