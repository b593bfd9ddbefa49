#pragma once

#include <vector>

#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/setting_checks.h"

// Whether a server is ready. Grants are tried rather than read, as roles and proxies hide them.
namespace tailrace::mysql {

// All that `tailrace check` reports.
[[nodiscard]] std::vector<Finding> check_everything(ServerLink& link, const Variables& settings,
                                                    const TableFilter& filter);
// Only what bears on `intent`.
[[nodiscard]] std::vector<Finding> check_for(const Intent& intent, ServerLink& link,
                                             const Variables& settings, const TableFilter& filter);

}  // namespace tailrace::mysql
