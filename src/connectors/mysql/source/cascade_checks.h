#pragma once

#include <vector>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/variables.h"
#include "feed/source.h"

// What becomes of the rows that foreign keys change in `filter`'s tables. A finding has the subject
// `cascades` only if the log leaves such rows out.
namespace tailrace::mysql {

// For `check`, which knows no feed's options: it tells of a durable feed with the defaults.
[[nodiscard]] std::vector<Finding> check_cascades(Connection& server, const Variables& settings,
                                                  const TableFilter& filter);

// Only where a new feed would pause.
[[nodiscard]] std::vector<Finding> check_cascades_for(const Intent& intent, Connection& server,
                                                      const Variables& settings,
                                                      const TableFilter& filter);

}  // namespace tailrace::mysql
