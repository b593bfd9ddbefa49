#pragma once

#include <vector>

#include "change/change.h"
#include "change/table_filter.h"
#include "source/binlog/control_events.h"

namespace tailrace::binlog {

// Classifies a query, with table names in the letter case that table maps give them.
[[nodiscard]] Statement classify(const Query& query, const TableFilter& filter);

// What DDL or DML means to a reader of `filter`'s tables: one Notice for each that it concerns.
[[nodiscard]] std::vector<Notice> notices_of(const Statement& statement, const Query& query,
                                             const TableFilter& filter);

}  // namespace tailrace::binlog
