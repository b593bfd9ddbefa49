#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/sink/target_tables.h"

namespace tailrace::mysql {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  return at == std::string::npos ? text : text.replace(at, from.size(), to);
}

// Each compares by the same edition of the Unicode algorithm or a later one, and pads alike.
std::vector<std::string> spellings_of(const std::string& collation) {
  return {collation,
          replaced(collation, "utf8mb3_", "utf8_"),
          replaced(collation, "utf8_", "utf8mb3_"),
          replaced(collation, "_0900_bin", "_nopad_bin"),
          replaced(collation, "_nopad_bin", "_0900_bin"),
          replaced(collation, "_0900_", "_uca1400_nopad_"),
          replaced(collation, "_uca1400_nopad_", "_0900_"),
          replaced(collation, "_0900_ai_ci", "_unicode_520_nopad_ci"),
          replaced(collation, "_uca1400_ai_ci", "_unicode_520_ci"),
          replaced(collation, "_uca1400_", "_0900_")};
}

// MariaDB's types that MySQL holds as their text.
std::string_view type_on_mysql(const SqlTokens& tokens) {
  if (tokens.at("UUID")) return "char(36) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
  if (tokens.at("INET4")) return "varchar(15) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
  if (tokens.at("INET6")) return "varchar(45) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
  return "";
}

// SHOW CREATE TABLE has `?` for what three bytes of UTF-8 cannot hold. Empty unless `tokens` is at
// the type of the ENUM or SET column `quoted_name`.
std::string exact_labels(const TableDescription& table, Bytes quoted_name,
                         const SqlTokens& tokens) {
  if (quoted_name.empty() || !tokens.at_any({"ENUM", "SET"})) return "";
  std::vector<std::string> labels;
  for (const Column& column : table.schema.columns) {
    if (quote_name(column.name) != quoted_name) continue;
    for (const std::string& label : column.labels) {
      labels.push_back(column.charset.is_binary() && !label.empty() ? "X'" + to_hex(label) + "'"
                                                                    : quote_text(label));
    }
  }
  return join(labels, ",");
}

}  // namespace

Dialect::Dialect(Connection& target) : is_mariadb_{target.is_mariadb()} {
  const bool has_full_names = is_mariadb_ && target.version() >= 101000;
  for (auto& row : target.query(std::string{"SELECT "} + (has_full_names ? "FULL_" : "") +
                                "COLLATION_NAME FROM "
                                "information_schema.COLLATION_CHARACTER_SET_APPLICABILITY")) {
    collations_.insert(std::move(row.front()));
  }
}

std::string Dialect::collation_for(const std::string& collation) const {
  for (const std::string& spelling : spellings_of(collation)) {
    if (collations_.contains(spelling)) return spelling;
  }
  throw Error{"the target has no collation like " + collation,
              Fix{"create the table there yourself, with the one that you want"}};
}

// What lies between the tokens that change is kept, with the comments that name a version.
std::string Dialect::create_table(const TableDescription& table, const Renames& renames) const {
  const std::string& sql = table.create_table;
  const SqlContext context{.database = table.schema.name.database, .flavor = table.flavor};
  const bool is_foreign = is_mariadb_ != (table.flavor == Flavor::mariadb);
  std::string result;
  const char* kept_from = sql.data();
  SqlTokens tokens{sql, context};
  const auto replace = [&](const char* begin, const char* end, std::string_view with) {
    result.append(kept_from, begin).append(with);
    kept_from = end;
  };
  for (Bytes column; !tokens.at_end();) {
    const Bytes token = tokens.spelling();
    if (tokens.accept_phrase({"CREATE", "TABLE"}) || tokens.accept("REFERENCES")) {
      const char* begin = tokens.spelling().data();
      const TableName name = renames.of(tokens.take_table().value());
      replace(begin, tokens.spelling().data(), quote_name(name) + " ");
    } else if (tokens.accept("COLLATE")) {
      tokens.accept('=');
      const Bytes name = tokens.spelling();
      replace(name.begin(), name.end(), collation_for(std::string{name}));
    } else if (const std::string labels = exact_labels(table, column, tokens); !labels.empty()) {
      tokens.next();
      const char* begin = tokens.spelling().data();
      while (!tokens.at_end() && !tokens.at(')')) tokens.next();
      replace(begin + 1, tokens.spelling().data(), labels);
    } else {
      // After one of these, MariaDB stores an expression's text garbled.
      if (is_foreign && tokens.at_any({"_utf8mb4", "_utf8mb3"}))
        replace(token.begin(), token.end(), "");
      if (is_foreign && !column.empty() && !type_on_mysql(tokens).empty()) {
        replace(token.begin(), token.end(), type_on_mysql(tokens));
      }
      column = token.starts_with('`') ? token : "";
      tokens.next();
    }
  }
  result.append(kept_from, sql.data() + sql.size());
  // MariaDB passes over what is marked for MySQL 5.7 and later.
  const std::string_view invisible = "/*!80023 INVISIBLE */";
  for (std::size_t at = 0; is_foreign && (at = result.find(invisible, at)) != std::string::npos;) {
    result.replace(at, invisible.size(), "INVISIBLE");
  }
  return result;
}

}  // namespace tailrace::mysql
