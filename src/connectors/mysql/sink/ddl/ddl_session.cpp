#include "connectors/mysql/sink/ddl/ddl_session.h"

#include <fmt/core.h>

#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {
namespace {

bool set_zone(std::string zone, Connection& connection, Source& source) try {
  if (zone == "SYSTEM") {
    const std::string meant = source.system_time_zone();
    if (meant == "UTC") {
      zone = "+00:00";
    } else if (meant != connection.value("SELECT @@system_time_zone")) {
      return false;
    }
  }
  connection.execute("SET time_zone = " + quote_text(zone));
  return true;
} catch (const SqlError&) {
  return false;
}

}  // namespace

bool enter_session_of(const DdlStatement& ddl, Connection& connection, const Dialect& dialect,
                      Source& source) {
  const auto microseconds =
      std::chrono::duration_cast<std::chrono::microseconds>(ddl.time.time_since_epoch()).count();
  connection.execute(fmt::format("SET time_zone = DEFAULT, timestamp = {}.{:06}",
                                 microseconds / 1'000'000, microseconds % 1'000'000));
  if (!ddl.explicit_defaults) connection.execute("SET explicit_defaults_for_timestamp = 0");
  const bool has_zone = ddl.time_zone.empty() || set_zone(ddl.time_zone, connection, source);
  connection.execute("SET sql_mode = " + quote_text(dialect.sql_mode(ddl.sql_mode, ddl.flavor)));
  return has_zone;
}

}  // namespace tailrace::mysql
