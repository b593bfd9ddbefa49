#include "connectors/mysql/sink/ddl/same_definition.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {
namespace {

// The order of keys and constraints depends on the way to a definition, and that of columns not.
std::vector<std::string> lines_of(const std::string& create_table) {
  std::vector<std::string> lines;
  const std::string text = ShownTable::of(create_table).text;
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with(',')) line.remove_suffix(1);
    lines.emplace_back(line);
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
  const std::vector<std::string> actual = lines_of(dialect.create_table(*copy, {}));
  if (actual == lines_of(dialect.create_table(source, renames))) return true;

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
  return actual == lines_of(dialect.create_table(made, from_model));
}

}  // namespace tailrace::mysql
