#pragma once

#include <string>
#include <vector>

#include "change/change.h"
#include "change/table_filter.h"
#include "connectors/mysql/binlog/events/control_events.h"

namespace tailrace::mysql::binlog {

// Classifies a query, with table names in the letter case that table maps give them.
[[nodiscard]] Statement classify(const Query& query, const TableFilter& filter);

// What DDL or DML means to a reader of `filter`'s tables: one Notice for each that it concerns.
// Their `statement` is left empty, as they all share one text.
[[nodiscard]] std::vector<Notice> notices_of(const Statement& statement, const TableFilter& filter);

// DDL as a Notice gives it.
[[nodiscard]] std::string ddl_text(const Query& query);

}  // namespace tailrace::mysql::binlog
