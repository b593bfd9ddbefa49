// Input: a byte of switches, then statements with a line break between them.
#include <cstdint>
#include <cstdlib>

#include "base/text/text.h"
#include "connectors/mysql/source/schema/dump_reader.h"
#include "connectors/mysql/source/schema/stored_tables.h"

namespace tailrace::mysql {
namespace {

void check_table(const TableName& name, const KnownTable& table) {
  const DeclaredPtr declared = table.declared();
  if (!declared) return;
  std::set<unsigned> ids;
  for (const DeclaredColumn& column : declared->columns) {
    if (column.id == 0 || column.id > declared->last_id || !ids.insert(column.id).second)
      std::abort();
  }
  const KnownTable stored = known_from_json(known_to_json(name, table));
  if (*stored.declared() != *declared) std::abort();
}

void follow_all(Bytes input) {
  if (input.empty()) return;
  const auto switches = static_cast<std::uint8_t>(input[0]);
  const SqlContext context{.database = "d",
                           .sql_mode = (switches & 4U) | ((switches & 8) != 0 ? 1U << 9 : 0U),
                           .flavor = (switches & 1) != 0 ? Flavor::mariadb : Flavor::mysql,
                           .version = 90000,
                           .explicit_defaults = (switches & 2) == 0};
  const TableFilter filter{.tables = {{NamePattern::anything(), NamePattern::anything()}},
                           .may_ignore_case = (switches & 16) != 0};
  KnownTables known{filter};
  for (const std::string_view sql : split(input.substr(1), '\n')) {
    const Statement statement = classify(sql, context);
    if (statement.effects.empty() && !statement.database) continue;
    const DdlOutcome outcome = follow_ddl(sql, context, statement, known);
    TableChanges changes;
    known.apply(statement, outcome, "", changes);
    for (const auto& [name, state] : outcome.tables) {
      if (const KnownTable* table = known.find(name)) check_table(name, *table);
    }
  }
  try {
    read_dump({"dump", std::string{input.substr(1)}}, context.flavor, filter, known);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): most inputs are no dump.
  }
}

}  // namespace
}  // namespace tailrace::mysql

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tailrace::mysql::follow_all({reinterpret_cast<const char*>(data), size});
  return 0;
}
