#include "connectors/mysql/sink/ddl/same_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"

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

// The order of keys and constraints depends on the way to a definition, and that of columns not.
std::vector<std::string> lines_of(const std::string& create_table, const TableName& table,
                                  bool is_foreign) {
  std::vector<std::string> lines;
  const std::string text = ShownTable::of(create_table).text;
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

bool has_definition_of(const TableDescription& source, Connection& target, const Dialect& dialect,
                       const Renames& renames, std::uint64_t job_id) {
  const TableName name = renames.of(source.schema.name);
  const std::optional<TableDescription> copy = describe_table(target, name);
  if (!copy) return false;
  const auto lines = [&](const TableDescription& table, const Renames& under) {
    return lines_of(dialect.create_table(table, under), name, source.flavor != copy->flavor);
  };
  const std::vector<std::string> actual = lines(*copy, {});
  if (actual == lines(source, renames)) return true;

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
    return true;
  }
  const TableDescription made = describe_table(target, model).value();
  target.execute(drop);
  return actual == lines(made, from_model);
}

}  // namespace tailrace::mysql
