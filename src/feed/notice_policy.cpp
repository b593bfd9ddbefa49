#include "feed/notice_policy.h"

#include <fmt/core.h>
#include <algorithm>

#include "change/cascade_graph.h"

namespace tailrace {
namespace {

using enum Reaction::Kind;

using Effect = SchemaChange::Effect;

bool is_from_working_table(const Notice& ddl) {
  return ddl.renaming.old_name && is_shadow(ddl.renaming.old_name->table);
}

// Whether the message of a row that was there would differ now.
bool changes_messages(const Notice& ddl, const TableFilter& filter) {
  const SchemaChange& change = ddl.schema_change;
  if (change.effect == Effect::unknown) return ddl.kind == Notice::Kind::columns_changed;
  return change.changes_keys ||
         std::ranges::any_of(change.changed_columns, [&](const std::string& column) {
           const auto renamed =
               std::ranges::find(ddl.renaming.columns, column, &Renaming::ColumnRename::to);
           return !filter.excludes(ddl.table.value(),
                                   renamed != ddl.renaming.columns.end() ? renamed->from : column);
         });
}

bool adds_sent_column(const Notice& ddl, const TableFilter& filter) {
  const SchemaChange& change = ddl.schema_change;
  return change.before && change.after &&
         std::ranges::any_of(change.after->columns, [&](const Column& column) {
           return !change.before->find(column.name) &&
                  !filter.excludes(ddl.table.value(), column.name);
         });
}

Reaction::Kind chosen(OnGap answer, Reaction::Kind at_gap) {
  return answer == OnGap::pause ? at_gap : answer == OnGap::gap ? gap : warn;
}

// DDL is described by its kind and never quoted: a table's options may hold a password.
Reaction to_rowless_ddl(const Notice& notice, const FeedOptions& options, const TableFilter& filter,
                        bool durable) {
  const Reaction::Kind at_gap = durable ? halt : gap;
  // Tables that come and go as a whole are an application's ordinary life.
  const Reaction::Kind at_move = durable && options.on_truncate != OnGap::gap ? warn : gap;
  // An online schema change needs no human, but it leaves out the rows that break a new unique key.
  const Reaction::Kind gap_without_pause = options.sink.tells_gaps ? gap : warn;
  switch (notice.kind) {
    case Notice::Kind::truncated:
      return {chosen(options.on_truncate, at_gap),
              "a TRUNCATE or a DROP PARTITION removed rows without logging them"};
    case Notice::Kind::rewritten:
      return {at_gap, "an ALTER TABLE added or removed rows without logging them"};
    case Notice::Kind::dropped:
      if (notice.schema_change.is_half_of_swap || notice.schema_change.effect == Effect::rows_kept)
        return {};
      return {filter.judge(notice.table.value()) == TableFilter::Verdict::named ? at_gap : at_move,
              "a DROP or a RENAME took the table away without logging its rows"};
    case Notice::Kind::arrived:
      return {durable ? warn : gap,
              "a RENAME gave this name to a table, whose earlier rows are not delivered"};
    case Notice::Kind::swapped:
      if (is_from_working_table(notice) && notice.schema_change.effect == Effect::rows_kept)
        return {};
      return {!is_from_working_table(notice)                     ? at_gap
              : notice.schema_change.effect == Effect::rows_gone ? gap_without_pause
                                                                 : warn,
              "a RENAME swapped the table for another, and any differences between the two are not "
              "logged"};
    default: return {};
  }
}

// A table further down needs nothing of its own, as the sink walks to it.
Reaction to_applied_cascade(const Notice& notice, bool is_query) {
  const CascadePath& path = notice.path;
  // A scan makes up for keys that were unknown, unless they are hidden and will stay so; and
  // for a working table on the way, which is about to go.
  if (!path.graph && path.unwatched) return {halt, notice.cause, notice.fix};
  if (!path.graph || (path.unwatched && is_shadow(path.unwatched->table)))
    return {
        Reaction::Kind::gap, notice.cause + ", so it is copied anew", {}, Reaction::Scan::rescan};
  if (path.unwatched) {
    return {halt,
            fmt::format("a cascade has come to it through {}, which is not copied",
                        path.unwatched->text()),
            Fix{is_query ? "to leave such rows as they are, set on_cascade to 'skip'"
                         : "include that table"}};
  }
  if (path.link == nullptr) return {};
  if (!notice.where.empty()) return {Reaction::Kind::apply};
  return {halt, notice.cause + ", and the values of that key are excluded or cannot be read",
          Fix{fmt::format("include {}, and that key's columns in both tables",
                          path.link->key.parent.text())}};
}

// A schema that cascades does so all the time, so 'skip' and 'gap' give no warnings.
Reaction to_cascade(const Notice& notice, const FeedOptions& options, bool durable) {
  if (options.on_cascade == OnGap::skip) return {};
  if (options.on_cascade == OnGap::deliver && options.sink.applies_ddl)
    return to_applied_cascade(notice, options.transform.query.has_value());
  if (options.on_cascade == OnGap::gap || (!durable && options.sink.tells_gaps)) return {gap};
  if (!durable) return {warn, notice.cause, notice.fix};
  return {halt, notice.cause,
          Fix{fmt::format("{}{}to get such rows from now on, leave on_cascade at 'deliver'",
                          notice.fix.text, notice.fix.text.empty() ? "" : "; ")}};
}

}  // namespace

bool NoticePolicy::backfills(const Notice& ddl) const {
  if (options.schema_change_policy)
    return options.schema_change_policy == SchemaChangePolicy::backfill;
  return backfills_by_default &&
         (!ddl.schema_change.after || !ddl.schema_change.after->key.empty());
}

bool NoticePolicy::is_for_sink(const Notice& ddl) const {
  return options.sink.keeps_tables &&
         (ddl.kind != Notice::Kind::truncated || options.on_truncate != OnGap::skip);
}

Reaction NoticePolicy::react_to(const Notice& notice) const {
  using Scan = Reaction::Scan;
  if (notice.kind == Notice::Kind::cascade) return to_cascade(notice, options, durable);
  if (notice.kind == Notice::Kind::rows_unreadable) return {halt, notice.cause, notice.fix};
  if (!notice.is_ddl()) return {durable ? halt : gap, notice.cause, notice.fix};
  const SchemaChange& change = notice.schema_change;
  // A sink that repeats no DDL hears of it afterwards, with the schema that it has led to.
  if (is_for_sink(notice)) return {options.sink.applies_ddl ? Reaction::Kind::apply : none};
  if (change.effect == Effect::nothing) return {};

  const bool is_swap = notice.kind == Notice::Kind::swapped;
  if (options.schema_change_policy == SchemaChangePolicy::stop &&
      (is_swap || (notice.kind == Notice::Kind::columns_changed &&
                   (options.schema_change_events != SchemaChangeEvents::values ||
                    changes_messages(notice, filter))))) {
    return {halt, "a schema change occurred at this point, and schema_change_policy is 'stop'"};
  }
  const Scan rescan = options.sink.tells_gaps ? Scan::rescan : Scan::backfill;
  if (notice.kind == Notice::Kind::arrived && options.initial_scan == InitialScan::yes) {
    return {.scan = is_from_working_table(notice) ? rescan : Scan::backfill};
  }
  Reaction reaction = options.ddl ? Reaction{} : to_rowless_ddl(notice, options, filter, durable);
  if (!backfills(notice)) return reaction;
  // By default, a gap that would pause the feed is left to the operator.
  const bool may_have_lost_rows =
      (is_swap || notice.kind == Notice::Kind::rewritten) &&
      (change.effect == Effect::rows_gone || change.effect == Effect::unknown);
  if (may_have_lost_rows && (reaction.kind != halt || (is_swap && options.schema_change_policy)))
    return {.scan = rescan};
  if (is_swap && reaction.kind == warn) reaction = {};
  if (changes_messages(notice, filter) ||
      (options.schema_change_events == SchemaChangeEvents::columns &&
       adds_sent_column(notice, filter)))
    reaction.scan = change.changes_keys ? rescan : Scan::backfill;
  return reaction;
}

std::string placed(const std::optional<TableName>& table, std::string_view coordinate,
                   std::string_view cause) {
  if (!table) return fmt::format("at {}: {}", coordinate, cause);
  return fmt::format("{}{} at {}: {}", table->text(), table->table.empty() ? "*" : "", coordinate,
                     cause);
}

}  // namespace tailrace
