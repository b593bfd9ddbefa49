#include "connectors/mysql/ddl/statement.h"

#include <fmt/format.h>

#include <set>

#include "base/text/text.h"
#include "connectors/mysql/ddl/ddl.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

using enum Statement::Kind;

Statement named(Statement::Kind kind, std::optional<std::string> name) {
  return name ? Statement{.kind = kind, .name = std::move(*name)} : unrecognised();
}

Statement roll_back(SqlTokens& sql) {
  sql.accept("WORK");
  if (!sql.accept("TO")) return {.kind = rollback};
  // The server leaves SAVEPOINT out, so alone it is the name.
  SqlTokens ahead = sql;
  if (ahead.accept("SAVEPOINT") && !ahead.at_end()) sql = ahead;
  return named(rollback_to, sql.take_text());
}

std::optional<std::string> take_hex_string(SqlTokens& sql) {
  if (!sql.accept("X")) return std::nullopt;
  const std::optional<std::string> digits = sql.take_text();
  return digits ? from_hex(*digits) : std::nullopt;
}

// However the client wrote the id, both servers log it as X'..',X'..',n.
std::optional<std::string> take_xa_name(SqlTokens& sql) {
  const std::optional<std::string> gtrid = take_hex_string(sql);
  if (!gtrid || !sql.accept(',')) return std::nullopt;
  const std::optional<std::string> bqual = take_hex_string(sql);
  if (!bqual || !sql.accept(',')) return std::nullopt;
  const auto format_id = parse_number<std::uint64_t>(sql.take_text().value_or(""));
  if (!format_id) return std::nullopt;
  // The prepare event keeps only the low four bytes.
  return xa_name(*gtrid, *bqual, static_cast<std::uint32_t>(*format_id));
}

Statement xa(SqlTokens& sql) {
  if (sql.accept_any({"START", "BEGIN"})) {
    return {.kind = xa_start, .name = take_xa_name(sql).value_or("")};
  }
  if (sql.accept("END")) return {.kind = xa_end, .name = take_xa_name(sql).value_or("")};
  if (sql.accept("COMMIT")) return named(xa_commit, take_xa_name(sql));
  if (sql.accept("ROLLBACK")) return named(xa_rollback, take_xa_name(sql));
  return unrecognised();
}

Statement writes_next_table(SqlTokens& sql) {
  std::optional<TableName> table = sql.take_table();
  if (!table) return unrecognised();
  return {.kind = dml, .targets = {std::move(*table)}};
}

// Reads the table that comes next in a join. A derived table cannot be written, and is left.
bool read_joined_table(SqlTokens& sql, std::set<TableName>& tables) {
  while (sql.at('(') || sql.at('{')) {
    SqlTokens inside = sql;
    inside.next();
    if (inside.at_any({"SELECT", "WITH", "VALUES", "TABLE"})) return true;
    if (sql.at('{')) inside.next();  // ODBC's `{ OJ a LEFT JOIN b ON c }`.
    sql = inside;
  }
  std::optional<TableName> table = sql.take_table();
  if (table) tables.insert(std::move(*table));
  return table.has_value();
}

// Every table of the join that comes next, as only the catalog knows whose columns are set.
Statement writes_joined_tables(SqlTokens& sql) {
  std::set<TableName> tables;
  if (!read_joined_table(sql, tables)) return unrecognised();
  while (!sql.at_end() && !sql.at_any({"SET", "WHERE", "ORDER"})) {
    if (sql.accept(',') || sql.accept_any({"JOIN", "STRAIGHT_JOIN"})) {
      if (!read_joined_table(sql, tables)) return unrecognised();
    } else {
      sql.accept("FOR");  // An index hint's FOR JOIN or FOR ORDER BY.
      sql.skip();
    }
  }
  return {.kind = dml, .targets = {tables.begin(), tables.end()}};
}

// The names before FROM, or between FROM and USING, may be aliases; the join has the tables.
Statement delete_rows(SqlTokens& sql) {
  sql.skip_past("FROM");
  SqlTokens ahead = sql;
  while (!ahead.at_end() && !ahead.at_any({"USING", "JOIN", "STRAIGHT_JOIN", "WHERE"})) {
    ahead.skip();
  }
  return writes_joined_tables(ahead.accept("USING") ? ahead : sql);
}

Statement change_rows(SqlTokens& sql) {
  if (sql.accept("WITH")) {
    while (!sql.at_end() && !sql.at_any({"UPDATE", "DELETE", "SELECT"})) sql.skip();
  }
  if (sql.accept_any({"INSERT", "REPLACE"})) {
    sql.accept_any({"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED"});
    sql.accept("IGNORE");
    sql.accept("INTO");
    return writes_next_table(sql);
  }
  if (sql.accept("UPDATE")) {
    sql.accept("LOW_PRIORITY");
    sql.accept("IGNORE");
    return writes_joined_tables(sql);
  }
  if (sql.accept("DELETE")) return delete_rows(sql);
  if (sql.accept("LOAD") && sql.skip_past("INTO") && sql.accept("TABLE")) {
    return writes_next_table(sql);
  }
  return unrecognised();
}

// MariaDB's ANALYZE also goes before DML, which it runs.
Statement analyze(SqlTokens& sql) {
  if (sql.at_any({"TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG"})) return {.kind = harmless};
  if (sql.accept("FORMAT") && sql.accept('=')) sql.next();
  return change_rows(sql);
}

bool accept_administration(SqlTokens& sql) {
  return sql.accept_any({"GRANT", "REVOKE", "FLUSH", "OPTIMIZE", "REPAIR", "INSTALL", "UNINSTALL",
                         "RELEASE"}) ||
         sql.accept_phrase({"SET", "PASSWORD"}) || sql.accept_phrase({"SET", "DEFAULT", "ROLE"});
}

bool overrides_sql_mode(SqlTokens sql) {
  if (!sql.accept_phrase({"SET", "STATEMENT"})) return false;
  while (!sql.at_end() && !sql.at_any({"FOR", "SQL_MODE"})) sql.skip();
  return sql.at("SQL_MODE");
}

bool closes_every_quote(SqlTokens sql) {
  while (!sql.at_end() && !sql.at_unclosed_quote()) sql.next();
  return sql.at_end();
}

// The CREATE that stands for CREATE ... SELECT, or for CREATE ... LIKE a temporary table, is laid
// out as by SHOW CREATE TABLE. So is a dump's, which other charsets rarely leave valid as UTF-8.
bool is_rewritten_create(Bytes sql_text) {
  if (!sql_text.starts_with("CREATE TABLE ") && !sql_text.starts_with("CREATE OR REPLACE TABLE ")) {
    return false;
  }
  return sql_text.find(" (\n  ") != Bytes::npos && Charset{}.to_utf8(sql_text) == sql_text;
}

// What either server logs when it first opens a MEMORY table after a restart.
bool is_implicit_truncate(Bytes sql_text) {
  return sql_text.ends_with(" for memory table after a restart */") ||
         sql_text.ends_with(", implicitly emptying in-memory table */");
}

}  // namespace

Charset charset_of_text(Bytes sql_text, const Charset& client) {
  if (client.is_utf8()) return client;
  const bool is_from_server = sql_text.starts_with("SAVEPOINT ") ||
                              sql_text.starts_with("ROLLBACK TO ") ||
                              is_implicit_truncate(sql_text) || is_rewritten_create(sql_text);
  return is_from_server ? Charset{} : client;
}

// `SET STATEMENT sql_mode = ... FOR` is parsed in the session's mode but logged with the other, so
// we take the likeliest one in which the text makes sense.
SqlContext context_of_parsing(Bytes sql_text, SqlContext logged) {
  SqlContext context = logged;
  context.is_shown |= is_rewritten_create(sql_text);
  context.charset = charset_of_text(sql_text, context.charset);
  if (!overrides_sql_mode({sql_text, context})) return context;
  for (const std::uint64_t mode : {std::uint64_t{0}, ansi_quotes, no_backslash_escapes}) {
    context.sql_mode = mode | (logged.sql_mode & ~(ansi_quotes | no_backslash_escapes));
    if (closes_every_quote({sql_text, context})) break;
  }
  return context;
}

Statement classify(Bytes sql_text, const SqlContext& logged_context) {
  const SqlContext context = context_of_parsing(sql_text, logged_context);
  SqlTokens sql{sql_text, context};
  // MariaDB puts a comment in place of an event that it holds back.
  if (sql.at_end()) return {.kind = harmless};
  while (sql.accept_phrase({"SET", "STATEMENT"})) sql.skip_past("FOR");

  if (sql.accept("BEGIN")) {
    sql.accept("WORK");
    return sql.at_end() ? Statement{.kind = begin} : unrecognised();  // Or BEGIN NOT ATOMIC.
  }
  if (sql.accept("COMMIT")) return {.kind = commit};
  if (sql.accept("ROLLBACK")) return roll_back(sql);
  if (sql.accept("SAVEPOINT")) return named(savepoint, sql.take_text());
  if (sql.accept("XA")) return xa(sql);
  if (sql.accept("ANALYZE")) return analyze(sql);
  if (accept_administration(sql)) return {.kind = harmless};
  if (std::optional<Statement> statement = classify_ddl(sql)) return std::move(*statement);
  return change_rows(sql);
}

std::string xa_name(Bytes gtrid, Bytes bqual, std::uint32_t format_id) {
  return fmt::format("X'{}',X'{}',{}", to_hex(gtrid), to_hex(bqual), format_id);
}

}  // namespace tailrace::mysql
