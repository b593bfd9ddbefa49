#pragma once

#include <vector>

#include "source/mysql/server_link.h"
#include "source/mysql/setting_checks.h"

// Whether a server is ready. Grants are tried rather than read, as roles and proxies hide them.
namespace tailrace::mysql {

[[nodiscard]] Settings read_settings(Connection& connection);

// All that `tailrace check` reports.
[[nodiscard]] std::vector<Finding> check_everything(ServerLink& link, const Settings& settings,
                                                    const TableFilter& filter);
// Only what bears on `intent`.
[[nodiscard]] std::vector<Finding> check_for(const Intent& intent, ServerLink& link,
                                             const Settings& settings, const TableFilter& filter);

}  // namespace tailrace::mysql
