// The pump's answers to what is not an ordinary row: DDL, cascades, gaps and refused changes.
#include <algorithm>

#include "base/log.h"
#include "change/ddl_statement.h"
#include "feed/pause.h"
#include "feed/pump.h"

namespace tailrace {

// Only once the DDL is sure to count as delivered, as none of this may happen twice.
void Pump::pass_ddl(const Notice& ddl, const Stamp& stamp) {
  const TableName& table = ddl.table.value();
  if (ddl.schema_change.effect == SchemaChange::Effect::nothing &&
      ddl.kind != Notice::Kind::dropped)
    return;
  guard_.follow(ddl);
  writer_.follow_routing(ddl);
  if (writer_.selector().follow(ddl)) rescan_selected(table);
  if (setup_.filter.conceals_columns() || !setup_.options.transform.is_empty())
    writer_.plan_again(table);
  if (traits_.rebuilds_tables() && policy_.is_for_sink(ddl)) {
    writer_.write({.kind = TableEvent::Kind::ddl,
                   .table = &table,
                   .notice = &ddl,
                   .stamp = stamp,
                   .schema = ddl.schema_change.after});
  }
  const bool is_drop = ddl.kind == Notice::Kind::dropped && !ddl.schema_change.is_half_of_swap;
  // A table that leaves a wildcard pauses nothing. But if its name is used again, consumers would
  // take its rows for the new table's.
  const bool tells_of_reuse = !setup_.options.ddl && traits_.tells_gaps && policy_.backfills({});
  if (is_drop) {
    for (const TableName& gone : writer_.forget(table)) {
      if (tells_of_reuse) state_.dropped.add(gone);
    }
  }
  const bool is_new = ddl.kind == Notice::Kind::created || ddl.kind == Notice::Kind::arrived ||
                      (is_drop && ddl.schema_change.after);
  if (!is_new || !tells_of_reuse || !state_.dropped.take(table)) return;
  if (ddl.kind == Notice::Kind::arrived || !ddl.schema_change.after)
    return queue_.schedule({.table = table, .is_rescan = true});
  // A table is empty when it is made, so its scan is the two markers.
  for (const TableEvent::Kind marker : {TableEvent::Kind::scan_begin, TableEvent::Kind::scan_end}) {
    writer_.write({.kind = marker, .table = &table, .is_rescan = true, .stamp = stamp});
  }
}

// What is chosen of the table has changed, so rows may have come or gone.
void Pump::rescan_selected(const TableName& table) {
  if (is_of_events_ || !setup_.durable || !(policy_.backfills({}) || traits_.keeps_tables)) return;
  log::info("{} will be read anew, as what is sent of it has changed", table.text());
  queue_.schedule({.table = table, .is_rescan = true});
}

// No rescan makes up for an exposure, as it would send the same values.
void Pump::guard(const Change& change, Transaction& transaction) try {
  if (change.kind != Change::Kind::notice) {
    guard_.admit(change.schema);
  } else if (change.notice->is_ddl()) {
    guard_.admit(*change.notice, change.notice->kind == Notice::Kind::created &&
                                     transaction.delivered_so_far().changes != 0);
    writer_.selector().admit(*change.notice);
  }
} catch (...) {
  transaction.put_back();
  throw;
}

void Pump::handle(const Change& change, Transaction& transaction, const Stamp& stamp) {
  const Notice& notice = *change.notice;
  const TableName* table = notice.table ? &*notice.table : nullptr;
  if (const auto misfit = notice.is_ddl() ? writer_.selector().objection_to(notice) : std::nullopt)
    halt_unless_skipped(change, *misfit, transaction);
  const Reaction reaction = policy_.react_to(notice);
  switch (reaction.kind) {
    case Reaction::Kind::none: break;
    case Reaction::Kind::apply: return apply(notice, stamp);
    case Reaction::Kind::gap: write_gap(notice, stamp); [[fallthrough]];
    case Reaction::Kind::warn:
      if (reaction.cause.empty()) break;
      warn_once(placed(notice.table, transaction.info().begin.text(),
                       describe(Error{reaction.cause, reaction.fix})));
      break;
    case Reaction::Kind::halt:
      halt_unless_skipped(change, Error{reaction.cause, reaction.fix}, transaction);
      break;
  }
  const bool is_needless =
      reaction.scan == Reaction::Scan::backfill && writer_.selector().is_unmoved_by(notice);
  if (reaction.scan != Reaction::Scan::none && !is_needless)
    queue_.schedule(
        {.table = notice.table.value(), .is_rescan = reaction.scan == Reaction::Scan::rescan});
  if (!notice.is_ddl()) return;
  if (state_.awaits_full_rescan) add_to_rescan(notice);
  if (setup_.options.ddl) {
    writer_.write(
        {.kind = TableEvent::Kind::ddl, .table = table, .notice = &notice, .stamp = stamp});
  }
}

// What an operator has skipped, they may have done by hand, and it must not be done twice.
void Pump::apply(const Notice& notice, const Stamp& stamp) {
  const bool is_ddl = notice.is_ddl();
  if (is_ddl && notice.ddl && std::ranges::any_of(notice.ddl->notices, [&](const Notice& each) {
        return state_.skipped.contains(each.table.value());
      })) {
    // A scan of a table that is gone would empty its copy.
    for (const Notice& each : notice.ddl->notices) {
      if (each.kind == Notice::Kind::dropped && !each.schema_change.after)
        queue_.move_scans({{each.table.value(), std::nullopt}});
    }
    return warn_once("skipped: DDL on " + notice.table.value().text());
  }
  if (!is_ddl) {
    has_cascaded_ = true;
    for (const TableName& table : queue_.rescan_below(notice.path))
      write_gap({.kind = Notice::Kind::cascade, .table = table}, stamp);
  }
  writer_.write({.kind = is_ddl ? TableEvent::Kind::ddl : TableEvent::Kind::cascade,
                 .table = &notice.table.value(),
                 .notice = &notice,
                 .stamp = stamp});
}

void Pump::write_gap(const Notice& notice, const Stamp& stamp) {
  const Notice bare{.kind = notice.kind, .table = notice.table};
  // A cascade's values may be of rows or columns that are not chosen.
  const Transform& transform = setup_.options.transform;
  // A stream that was opened for an index hides none of them itself.
  const bool is_hidden = guard_.has_excluded_values(notice) || transform.query || state_.index ||
                         (notice.table && transform.filters(*notice.table)) ||
                         transform.filters(notice.parent);
  writer_.write({.kind = TableEvent::Kind::gap,
                 .table = notice.table ? &*notice.table : nullptr,
                 .notice = is_hidden ? &bare : &notice,
                 .stamp = stamp});
}

// A rescan of every table makes up for every gap, so it must take in tables that were made after it
// was requested.
void Pump::add_to_rescan(const Notice& notice) {
  const TableName& table = notice.table.value();
  const bool is_new = notice.kind == Notice::Kind::created || notice.kind == Notice::Kind::arrived;
  if (!is_new || table.table.empty() ||
      std::ranges::any_of(state_.scans, [&](auto& scan) { return scan.second.table == table; }))
    return;
  queue_.schedule({.table = table, .is_rescan = true});
}

void Pump::halt_unless_skipped(const Change& change, const Error& error, Transaction& transaction) {
  const bool is_notice = change.kind == Change::Kind::notice;
  const std::optional<TableName> table = is_notice ? change.notice->table : change.schema->name;
  const std::string cause = placed(table, transaction.info().begin.text(), error.what());
  const auto is_awaited_rescan = [&](const auto& entry) {
    const TableScan& scan = entry.second;
    return scan.is_rescan && !scan.begun && scan.table == table;
  };
  // A rescan makes up for rows, but not for DDL that the sink has refused.
  const bool is_applied_ddl = traits_.applies_ddl && is_notice && change.notice->is_ddl();
  const bool will_be_rescanned =
      !is_applied_ddl &&
      (state_.awaits_full_rescan || std::ranges::any_of(state_.scans, is_awaited_rescan));
  if (!will_be_rescanned && !state_.skipped.contains(table.value_or(TableName{}))) {
    transaction.put_back();
    Pause pause{Pause::Kind::change, table, cause};
    pause.is_refusal = dynamic_cast<const Refused*>(&error) != nullptr;
    if (is_notice && change.notice->siblings) pause.siblings = *change.notice->siblings;
    throw TableError{std::move(pause), error.fix()};
  }
  warn_once((will_be_rescanned ? "left to the rescan: " : "skipped: ") + cause);
}

// Each row of a transaction may give the same warning.
void Pump::warn_once(std::string warning) {
  if (warning == last_warning_) return;
  log::warn("{}", warning);
  last_warning_ = std::move(warning);
}

}  // namespace tailrace
