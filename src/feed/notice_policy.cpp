#include "feed/notice_policy.h"

#include <fmt/core.h>

namespace tailrace {
namespace {

using enum Reaction::Kind;

// DDL is told by its kind and never quoted: a table's options may hold a password.
Reaction to_rowless_ddl(const Notice& notice, const FeedOptions& options, const TableFilter& filter,
                        Reaction::Kind at_gap) {
  switch (notice.kind) {
    case Notice::Kind::truncated:
      return {options.on_truncate == OnTruncate::skip ? warn : at_gap,
              "a TRUNCATE or a DROP PARTITION removed rows without logging them"};
    case Notice::Kind::rewritten:
      return {at_gap, "an ALTER TABLE added or removed rows without logging them"};
    case Notice::Kind::dropped:
      return {filter.judge(notice.table.value()) == TableFilter::Verdict::named ? at_gap : warn,
              "a DROP or a RENAME took the table away without logging its rows"};
    case Notice::Kind::arrived:
      return {warn, "a RENAME gave this name to a table, whose earlier rows are not delivered"};
    case Notice::Kind::swapped:
      return {warn,
              "a RENAME swapped the table for another; its changes follow, but not any "
              "differences between the two"};
    default: return {};
  }
}

}  // namespace

Reaction react_to(const Notice& notice, const FeedOptions& options, const TableFilter& filter,
                  bool durable) {
  const Reaction::Kind at_gap = durable ? halt : warn;
  if (notice.kind == Notice::Kind::rows_unreadable) return {halt, notice.cause, notice.fix};
  if (notice.kind == Notice::Kind::rows_unlogged) return {at_gap, notice.cause, notice.fix};
  if (notice.kind == Notice::Kind::columns_changed || notice.kind == Notice::Kind::swapped) {
    if (options.schema_change_policy == SchemaChangePolicy::backfill) return {scan};
    if (options.schema_change_policy == SchemaChangePolicy::stop) {
      return {halt, "a schema change occurred at this point, and schema_change_policy is 'stop'"};
    }
  }
  if (notice.kind == Notice::Kind::arrived && options.initial_scan == InitialScan::yes) {
    return {scan};
  }
  return options.ddl ? Reaction{} : to_rowless_ddl(notice, options, filter, at_gap);
}

std::string placed(const std::optional<TableName>& table, std::string_view place,
                   std::string_view cause) {
  if (!table) return fmt::format("at {}: {}", place, cause);
  return fmt::format("{}{} at {}: {}", table->text(), table->table.empty() ? "*" : "", place,
                     cause);
}

}  // namespace tailrace
