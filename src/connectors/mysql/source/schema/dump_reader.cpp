#include "connectors/mysql/source/schema/dump_reader.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

// What the client would send to the server, with every line where it was.
struct DumpScript {
  std::string sql;
  std::string database;  // A dump of one database names it only in a comment.
};

// The bodies of routines and triggers stand under another delimiter, and are left out.
DumpScript script_of(std::string_view text) {
  constexpr std::string_view database_label = "Database: ";
  DumpScript script;
  bool is_in_body = false;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view words = trim_typed(line);
    const std::string lower = lower_case(words);
    if (lower.starts_with("delimiter ")) {
      is_in_body = trim(cut(words, ' ').after.value()) != ";";
    } else if (lower.starts_with("-- host: ") &&
               lower.find(lower_case(database_label)) != std::string::npos) {
      script.database =
          trim(words.substr(lower.find(lower_case(database_label)) + database_label.size()));
    } else if (!is_in_body && lower.find("\\- enable the sandbox") == std::string::npos) {
      script.sql += script.sql.empty() ? words : line;
    }
    script.sql += '\n';
  }
  return script;
}

std::string only_database(const TableFilter& filter) {
  std::set<std::string> names;
  for (const TablePattern& pattern : filter.tables) {
    names.insert(pattern.database.has_wildcard() ? "" : pattern.database.name());
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace

void read_dump(const SchemaDump& dump, Flavor flavor, const TableFilter& filter,
               KnownTables& known) {
  DumpScript script = script_of(dump.text);
  if (script.database.empty()) script.database = only_database(filter);
  // Its IF NOT EXISTS is for a server that has nothing yet.
  SqlContext context{.flavor = flavor, .has_xid = true, .is_shown = true};
  const std::string_view text = script.sql;
  const Fix fix{"give the output of mysqldump --no-data --databases NAME"};
  bool has_tables = false;
  std::size_t line = 1;
  SqlTokens sql{text, context};
  for (std::size_t start = 0; !sql.at_end(); sql.next()) {
    if (sql.accept("USE")) script.database = sql.take_text().value_or("");
    while (!sql.at_end() && !sql.at(';') && !sql.at_unclosed_quote()) sql.next();
    if (sql.at_unclosed_quote())
      throw Error{fmt::format("{} has a quote after line {} that is never closed", dump.path, line),
                  fix};
    const std::size_t end = sql.at_end() ? text.size() : sql.spelling().data() - text.data();
    const std::string_view own = text.substr(start, end - start);
    start = end + 1;
    line += std::ranges::count(own, '\n');
    context.database = script.database;
    const Statement statement = classify(own, context);
    if (statement.effects.empty() && !statement.database) continue;
    const std::string place = fmt::format("line {} of {}", line, dump.path);
    if (!statement.effects.empty() && statement.effects.front().table.database.empty()) {
      throw Error{"nothing says which database the table at " + place + " is in", fix};
    }
    const DdlOutcome outcome = follow_ddl(own, context, statement, known);
    TableChanges unused;
    known.apply(statement, outcome, place, unused);
    has_tables |= std::ranges::any_of(outcome.tables,
                                      [](auto& each) { return each.second.declared != nullptr; });
  }
  if (!has_tables) throw Error{dump.path + " has no CREATE TABLE that tailrace can read", fix};
}

}  // namespace tailrace::mysql
