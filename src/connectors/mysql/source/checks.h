#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/server_link.h"
#include "feed/source.h"

// Whether a server is ready. Grants are tried rather than read, as roles and proxies hide them.
namespace tailrace::mysql {

// All that `tailrace check` reports.
[[nodiscard]] std::vector<Finding> check_everything(ServerLink& link, const Variables& settings,
                                                    const TableFilter& filter);
// Only what bears on `intent`.
[[nodiscard]] std::vector<Finding> check_for(const Intent& intent, ServerLink& link,
                                             const Variables& settings, const TableFilter& filter);

// The rest need only the server's settings.

// Whether the binlog holds every row whole, and can be followed in `mode`. Failures stop a stream.
[[nodiscard]] std::vector<Finding> check_logging(const Variables& settings, CoordinateMode mode);
// What makes a stream safer, but is not needed for one.
[[nodiscard]] std::vector<Finding> check_durability(const Variables& settings);

// For a replica. `name` is that of the setting that makes it log what it applies.
[[nodiscard]] Finding check_relay_setting(const Variables& settings, const std::string& name);

// As Source::retention.
[[nodiscard]] std::optional<Duration> known_retention(const Variables& settings);

// The statement that gives the connection's user a privilege.
[[nodiscard]] std::string grant_sql(Connection& server, std::string_view privilege,
                                    std::string_view on);

}  // namespace tailrace::mysql
