#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "change/table_filter.h"
#include "connectors/mysql/sink/dialect.h"

// A feed with predicates writes one tenant's rows into tables that may hold others'. Why it never
// touches those:
//
//   1. A row of the target is the tenant's if the predicate holds for it there. The predicate's
//      columns are copied as they are, and compare alike, so it means the same on both servers.
//   2. Every UPDATE and DELETE has the predicate in its WHERE.
//   3. An INSERT updates a row that it meets only if the predicate holds for that, and else fails.
//   4. No table is dropped, truncated or renamed. One is altered only while nobody else uses it
//      (shared_ddl.h).
//
// `predicate` is SQL as Predicate::sql gives it, or empty for every row. Names are the target's.
namespace tailrace::mysql {

// `condition`, for the tenant's rows alone.
[[nodiscard]] std::string within(const std::string& predicate, const std::string& condition);
[[nodiscard]] bool names_column(std::string_view predicate, std::string_view column);

// Each reason why rule 1 would not hold. `to` is null if it is yet to be made from `from`.
[[nodiscard]] std::vector<Error> predicate_misfits(const std::string& predicate,
                                                   const TableDescription& from,
                                                   const TableDescription* to,
                                                   const TableFilter& filter,
                                                   const Dialect& dialect);

[[nodiscard]] bool has_rows(Connection& target, const TableName& table,
                            const std::string& predicate);
// With their history, if they are all of the table's. Unlike TRUNCATE, this is part of the open
// transaction.
void delete_rows(Connection& target, const TableName& table, const std::string& predicate);

}  // namespace tailrace::mysql
