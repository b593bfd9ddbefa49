#include "feed/notice_policy.h"

#include <fmt/core.h>

namespace tailrace {
namespace {

using enum Reaction::Kind;

Reaction::Kind chosen(OnGap answer, Reaction::Kind at_gap) {
  return answer == OnGap::pause ? at_gap : answer == OnGap::gap ? gap : warn;
}

// DDL is described by its kind and never quoted: a table's options may hold a password.
Reaction to_rowless_ddl(const Notice& notice, const FeedOptions& options, const TableFilter& filter,
                        bool durable) {
  const Reaction::Kind at_gap = durable ? halt : gap;
  // Tables that come and go as a whole are an application's ordinary life.
  const Reaction::Kind at_move = durable ? warn : gap;
  switch (notice.kind) {
    case Notice::Kind::truncated:
      return {chosen(options.on_truncate, at_gap),
              "a TRUNCATE or a DROP PARTITION removed rows without logging them"};
    case Notice::Kind::rewritten:
      return {at_gap, "an ALTER TABLE added or removed rows without logging them"};
    case Notice::Kind::dropped:
      return {filter.judge(notice.table.value()) == TableFilter::Verdict::named ? at_gap : at_move,
              "a DROP or a RENAME took the table away without logging its rows"};
    case Notice::Kind::arrived:
      return {at_move, "a RENAME gave this name to a table, whose earlier rows are not delivered"};
    case Notice::Kind::swapped:
      return {is_shadow(notice.renaming.old_name.value().table) ? warn : at_gap,
              "a RENAME swapped the table for another, and any differences between the two are not "
              "logged"};
    default: return {};
  }
}

// A schema that cascades does so all the time, so 'skip' and 'gap' give no warnings.
Reaction to_cascade(const Notice& notice, const FeedOptions& options, bool durable) {
  if (options.on_cascade == OnGap::skip) return {};
  if (options.on_cascade == OnGap::gap || (!durable && options.sink.tells_gaps)) return {gap};
  if (!durable) return {warn, notice.cause, notice.fix};
  return {
      halt, notice.cause,
      Fix{fmt::format("{}{}to go on for good, set on_cascade to 'skip', or to 'gap' where the sink "
                      "can take a message in place of the rows; or keep 'pause'",
                      notice.fix.text, notice.fix.text.empty() ? "" : "; ")}};
}

}  // namespace

Reaction react_to(const Notice& notice, const FeedOptions& options, const TableFilter& filter,
                  bool durable) {
  if (notice.kind == Notice::Kind::cascade) return to_cascade(notice, options, durable);
  if (notice.kind == Notice::Kind::rows_unreadable) return {halt, notice.cause, notice.fix};
  if (!notice.is_ddl()) return {durable ? halt : gap, notice.cause, notice.fix};

  if (options.sink.applies_ddl &&
      (notice.kind != Notice::Kind::truncated || options.on_truncate != OnGap::skip)) {
    return {Reaction::Kind::apply};
  }
  if (notice.kind == Notice::Kind::columns_changed || notice.kind == Notice::Kind::swapped) {
    if (options.schema_change_policy == SchemaChangePolicy::backfill) return {scan};
    if (options.schema_change_policy == SchemaChangePolicy::stop) {
      return {halt, "a schema change occurred at this point, and schema_change_policy is 'stop'"};
    }
  }
  if (notice.kind == Notice::Kind::arrived && options.initial_scan == InitialScan::yes) {
    return {scan};
  }
  return options.ddl ? Reaction{} : to_rowless_ddl(notice, options, filter, durable);
}

std::string placed(const std::optional<TableName>& table, std::string_view coordinate,
                   std::string_view cause) {
  if (!table) return fmt::format("at {}: {}", coordinate, cause);
  return fmt::format("{}{} at {}: {}", table->text(), table->table.empty() ? "*" : "", coordinate,
                     cause);
}

}  // namespace tailrace
