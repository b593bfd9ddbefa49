// Where a definition has a foreign key:
//
//   [CONSTRAINT [name]] FOREIGN KEY [index] (columns) reference
//   column type ... reference
//
//   reference  REFERENCES table [(columns)] [MATCH word] [ON DELETE rule] [ON UPDATE rule]

#include "connectors/mysql/ddl/foreign_key.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

std::vector<std::string> take_column_list(SqlTokens& sql) {
  std::vector<std::string> names;
  if (!sql.accept('(')) return names;
  do {
    names.push_back(sql.take_text().value_or(""));
    while (!sql.at_end() && !sql.at(',') && !sql.at(')')) sql.skip();
  } while (sql.accept(','));
  sql.accept(')');
  return names;
}

// InnoDB takes SET DEFAULT for RESTRICT.
ForeignKey::Rule take_rule(SqlTokens& sql) {
  if (sql.accept("CASCADE")) return ForeignKey::Rule::cascade;
  if (sql.accept_phrase({"SET", "NULL"})) return ForeignKey::Rule::set_null;
  sql.accept_any({"SET", "NO"});
  sql.accept_any({"RESTRICT", "DEFAULT", "ACTION"});
  return ForeignKey::Rule::none;
}

void skip_if_not_exists(SqlTokens& sql) { sql.accept_phrase({"IF", "NOT", "EXISTS"}); }

// Goes past the words before a column's name, and past the name.
std::string take_column_name(SqlTokens& sql) {
  const bool has_two_names = sql.at("CHANGE");
  sql.accept_any({"ADD", "MODIFY", "CHANGE"});
  sql.accept("COLUMN");
  skip_if_not_exists(sql);
  sql.accept_phrase({"IF", "EXISTS"});
  sql.accept('(');
  if (has_two_names) sql.next();
  if (sql.at_any({"CONSTRAINT", "FOREIGN"})) return "";
  return sql.take_text().value_or("");
}

}  // namespace

// A parent without a database is in its child's, whatever the session's default is.
void take_reference(SqlTokens& sql, const TableName& child, ForeignKey& key) {
  key.parent = {child.database, sql.take_text().value_or("")};
  if (sql.accept('.')) key.parent = {std::move(key.parent.table), sql.take_text().value_or("")};
  key.parent_columns = take_column_list(sql);
  if (sql.accept("MATCH")) sql.next();
  while (sql.accept("ON")) {
    ForeignKey::Rule& rule = sql.at("DELETE") ? key.on_delete : key.on_update;
    sql.next();
    rule = take_rule(sql);
  }
}

std::vector<ForeignKey> read_foreign_keys(SqlTokens sql, const TableName& table) {
  std::vector<ForeignKey> keys;
  while (!sql.at_end()) {
    ForeignKey key{.columns = {take_column_name(sql)}, .is_inline = true};
    while (!sql.at_end() && !sql.accept(',')) {
      if (sql.accept("CONSTRAINT")) {
        skip_if_not_exists(sql);
        if (!sql.at_any({"FOREIGN", "REFERENCES"})) key.name = sql.take_text().value_or("");
      } else if (sql.accept_phrase({"FOREIGN", "KEY"})) {
        skip_if_not_exists(sql);
        sql.take_text();
        key.columns = take_column_list(sql);
        key.is_inline = false;
      } else if (sql.accept("REFERENCES")) {
        take_reference(sql, table, key);
        if (key.acts()) keys.push_back(std::exchange(key, {}));
      } else if (sql.accept("ENGINE")) {
        // These engines accept the clause and keep no key.
        sql.accept('=');
        if (sql.at_any({"MYISAM", "ARIA", "MEMORY"})) return {};
      } else {
        sql.skip();
      }
    }
  }
  return keys;
}

}  // namespace tailrace::mysql
