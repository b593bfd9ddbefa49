#include "connectors/mysql/client/shown_table.h"

#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {

ShownTable ShownTable::of(std::string create_table) {
  constexpr std::string_view option = " AUTO_INCREMENT=";
  const std::size_t options = create_table.rfind("\n) ");
  const std::size_t at = create_table.find(option, options);
  if (at == std::string::npos || at > create_table.find('\'', options))
    return {std::move(create_table)};
  const std::size_t digits = at + option.size();
  const std::size_t end = std::min(create_table.find_first_of(" \n", digits), create_table.size());
  const auto next = parse_number<std::uint64_t>(create_table.substr(digits, end - digits));
  return {create_table.erase(at, end - at), next.value_or(0)};
}

// On MariaDB, a bare SHOW CREATE TABLE can deadlock another session's ALTER under LOCK TABLES.
std::optional<ShownTable> show_table(Connection& connection, const TableName& table) try {
  const std::string name = quote_name(table);
  const std::vector<Rows> answers =
      connection.query_all({"START TRANSACTION", "SELECT * FROM " + name + " LIMIT 0",
                            "SHOW CREATE TABLE " + name, "ROLLBACK"});
  return ShownTable::of(answers[2].at(0).at(1));
} catch (const SqlError& error) {
  connection.execute("ROLLBACK");
  if (error.is({Refusal::no_such_database, Refusal::no_such_table})) return std::nullopt;
  throw;
} catch (const LockError&) {
  connection.execute("ROLLBACK");
  throw;
}

}  // namespace tailrace::mysql
