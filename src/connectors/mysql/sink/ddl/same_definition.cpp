#include "connectors/mysql/sink/ddl/same_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

// The table's charset and collation, as a column that has them may repeat them.
std::string charset_clause_of(std::string_view text) {
  const std::size_t begin = text.find(" CHARACTER SET ", text.rfind("\n) "));
  const std::size_t name = text.find(" COLLATE ", begin);
  if (name == std::string::npos) return "";
  return std::string{text.substr(begin, text.find(' ', name + std::strlen(" COLLATE ")) - begin)};
}

// The servers number the checks that have no name in the order that they were added.
std::string without_check_number(const std::string& line, const TableName& table) {
  const std::size_t check = line.find("` CHECK (");
  const bool is_numbered = line.starts_with("  CONSTRAINT `" + table.table + "_chk_") ||
                           line.starts_with("  CONSTRAINT `CONSTRAINT_");
  return is_numbered && check != std::string::npos ? line.substr(check) : line;
}

// After an ALTER, MySQL marks the strings of an expression with the table's charset.
std::string without_introducers(const std::string& create_table) {
  const SqlContext context;
  std::string text;
  const char* kept_from = create_table.data();
  for (SqlTokens sql{create_table, context}; !sql.at_end();) {
    const Bytes word = sql.at_word() ? sql.spelling() : "";
    sql.next();
    if (!word.starts_with('_') || !sql.at_string()) continue;
    text.append(kept_from, word.data());
    kept_from = sql.spelling().data();
  }
  return text.append(kept_from, create_table.data() + create_table.size());
}

// The order of keys and constraints depends on the way to a definition, and that of columns not.
std::vector<std::string> lines_of(const std::string& create_table, const TableName& table,
                                  bool is_foreign) {
  std::vector<std::string> lines;
  const std::string text = without_introducers(create_table);
  const std::string charset = charset_clause_of(text);
  for (std::string_view view : split(text, '\n')) {
    if (view.ends_with(',')) view.remove_suffix(1);
    std::string line{view};
    const std::size_t at = (line + " ").find(charset + " ");
    if (line.starts_with("  `") && at != std::string::npos) line.erase(at, charset.size());
    lines.push_back(is_foreign ? without_check_number(line, table) : line);
  }
  const auto rest = std::ranges::stable_partition(
      lines, [](const std::string& line) { return line.starts_with("  `"); });
  std::ranges::sort(rest);
  return lines;
}

}  // namespace

std::optional<std::string> find_difference(const TableDescription& source, Connection& target,
                                           const Dialect& dialect, const Renames& renames,
                                           std::uint64_t job_id) {
  const TableName name = renames.of(source.schema.name);
  const std::optional<TableDescription> copy = describe_table(target, name);
  if (!copy) return "the target does not have it";
  const auto lines = [&](TableDescription table, const Renames& under) {
    table.create_table = ShownTable::of(table.create_table).text;
    return lines_of(dialect.create_table(table, under), name, source.flavor != copy->flavor);
  };
  const std::vector<std::string> actual = lines(*copy, {});
  if (actual == lines(source, renames)) return std::nullopt;

  // Each server spells a definition in its own way.
  const TableName model{"tailrace", fmt::format("model_{}", job_id)};
  const std::string drop = "DROP TABLE IF EXISTS " + quote_name(model);
  Renames to_model = renames;
  to_model.add(source.schema.name, model);
  Renames from_model;
  from_model.add(model, name);
  try {
    target.execute(drop);
    target.execute(dialect.create_table(source, to_model));
  } catch (const SqlError& error) {
    log::warn("the definition of {} on the target could not be checked: {}", name.text(),
              error.what());
    return std::nullopt;
  }
  const TableDescription made = describe_table(target, model).value();
  target.execute(drop);
  const std::vector<std::string> expected = lines(made, from_model);
  const auto [ours, theirs] = std::ranges::mismatch(actual, expected);
  if (ours == actual.end() && theirs == expected.end()) return std::nullopt;
  return fmt::format("after DDL, the target has {} in the place of {}",
                     ours == actual.end() ? "nothing" : *ours,
                     theirs == expected.end() ? "nothing" : *theirs);
}

}  // namespace tailrace::mysql
