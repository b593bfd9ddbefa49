#include "copy/engines.h"

#include "base/log.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/dialect.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {
namespace {

bool is_of_innodb(mysql::Connection& server, const TableName& table) {
  return server.value("SELECT ENGINE" + mysql::from_catalog("TABLES", table)) == "InnoDB";
}

void restore_engine(Sides& sides, const TableName& table) {
  const TableName copy = sides.renames().of(table);
  if (is_of_innodb(sides.source(), table) || !is_of_innodb(sides.target(), copy)) return;
  const std::optional<TableDescription> from = mysql::describe_table(sides.source(), table);
  if (!from) return;
  const std::string sql =
      mysql::Dialect{sides.target()}.translate(*from, sides.renames()).restore_engine;
  if (sql.empty()) throw Error{"the target has no engine " + from->engine};
  log::info("converting {} on the target to {}", copy.text(), from->engine);
  sides.target().execute(sql);
}

}  // namespace

void restore_engines(const mysql::ServerAddress& source, const mysql::Target& target,
                     const std::vector<TableName>& tables) {
  // No signal stops this, since the unlock comes after it.
  Sides sides{source, target, {}};
  for (const TableName& table : tables) {
    try {
      restore_engine(sides, table);
    } catch (const Error& error) {
      log::warn("{} on the target is still an InnoDB table: {}", sides.renames().of(table).text(),
                error.what());
    }
  }
}

}  // namespace tailrace::migrate
