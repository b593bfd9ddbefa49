#include "source/mysql/cascades.h"

#include <fmt/core.h>

#include <vector>

#include "base/text.h"
#include "source/binlog/sql_tokens.h"
#include "source/mysql/sql_text.h"

namespace tailrace::mysql {
namespace {

using binlog::SqlTokens;

std::string take_columns(SqlTokens& tokens) {
  std::vector<std::string> names;
  while (tokens.accept('(') || tokens.accept(',')) {
    names.push_back(quote_name(tokens.take_text().value_or("")));
  }
  tokens.accept(')');
  return join(names, ", ");
}

// Whether any of the actions changes rows.
bool take_actions(SqlTokens& tokens) {
  bool cascades = false;
  for (; !tokens.at_end() && !tokens.at(',') && !tokens.at(')'); tokens.next()) {
    cascades |= tokens.at_any({"CASCADE", "SET"});
  }
  return cascades;
}

}  // namespace

// CONSTRAINT name FOREIGN KEY (columns) REFERENCES table (columns) actions
std::string restrict_cascades_sql(const TableName& table, const std::string& create_table) {
  const binlog::SqlContext context{.database = table.database};
  std::vector<std::string> statements;
  for (SqlTokens tokens{create_table, context}; !tokens.at_end();) {
    if (!tokens.accept("CONSTRAINT")) {
      tokens.next();
      continue;
    }
    const std::string name = quote_name(tokens.take_text().value_or(""));
    if (!tokens.accept_phrase({"FOREIGN", "KEY"})) continue;
    const std::string columns = take_columns(tokens);
    tokens.accept("REFERENCES");
    const std::string parent = quote_name(tokens.take_table().value_or(TableName{}));
    const std::string parent_columns = take_columns(tokens);
    if (!take_actions(tokens)) continue;
    statements.push_back(
        fmt::format("ALTER TABLE {0} DROP FOREIGN KEY {1}; ALTER TABLE {0} ADD CONSTRAINT {1} "
                    "FOREIGN KEY ({2}) REFERENCES {3} ({4});",
                    quote_name(table), name, columns, parent, parent_columns));
  }
  return join(statements, " ");
}

}  // namespace tailrace::mysql
