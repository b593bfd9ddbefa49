// The pump's side of the index of cascades.
#include <fmt/core.h>

#include "base/log.h"
#include "feed/pause.h"
#include "feed/pump.h"

namespace tailrace {

bool Pump::follow_keys() {
  if (const std::vector<TableName> lost = index_.lost_doubts(); !lost.empty()) {
    const std::string cause = fmt::format(
        "cascades may have changed rows of {} during a scan, and the index that would tell which "
        "is lost",
        listed(lost));
    if (!traits_.rebuilds_tables())
      throw TableError{{Pause::Kind::lost_index, lost[0], cause, lost}, {}};
    log::info("{}, so they are read anew", cause);
    for (const TableName& table : lost) queue_.copy_anew(table);
  }
  return writer_.use_sink([&](Sink&) { return index_.follow_keys(); });
}

void Pump::index(const Change& change, const TransactionInfo& transaction) {
  if (!index_.is_on()) return;
  writer_.use_sink([&](Sink&) {
    change.kind == Change::Kind::notice ? index_.follow(*change.notice)
                                        : index_.follow(change, transaction);
  });
}

void Pump::halt_unless_known(const Change& cascade, Transaction& transaction) {
  const Notice& notice = *cascade.notice;
  std::vector<TableName> unknown =
      writer_.use_sink([&](Sink&) { return index_.unknown_below(notice); });
  if (unknown.empty()) return;
  if (scans_) scans_->start_over();
  const CascadePath& path = notice.path;
  const std::optional<TableName> hidden = hidden_table_of(notice);
  if (!setup_.durable) {
    for (const TableName& table : unknown)
      write_gap({.kind = Notice::Kind::cascade, .table = table}, {state_.clock});
    return;
  }
  // As after other DDL whose effect on rows is unknown, markers tell consumers what has gone.
  const bool follows_ddl =
      policy_.backfills({}) && setup_.options.initial_scan == InitialScan::yes &&
      std::ranges::all_of(unknown,
                          [&](const TableName& table) { return index_.is_due_to_ddl(table); });
  // One answer will do for all tables that a backlog cascades into.
  const bool follows_rescan =
      std::ranges::any_of(state_.scans, [](const auto& each) { return each.second.is_rescan; });
  const bool has_markers = path.graph && traits_.tells_gaps && (follows_ddl || follows_rescan);
  if ((traits_.rebuilds_tables() || has_markers) && !hidden) {
    for (const TableName& table : unknown) {
      const TableScan* scan = queue_.find(table);
      if (scan && scan->delivers() && !scan->begun && (scan->is_rescan || traits_.keeps_tables))
        continue;
      log::info("{} will be read anew, as a cascade has come before its index", table.text());
      queue_.copy_anew(table);
    }
    return;
  }

  Error error{notice.cause, notice.fix};
  if (path.graph && hidden) {
    error = Error{notice.cause + ", and the rows of that table cannot be read",
                  Fix{"if this user may not SELECT from " + hidden->text() + ", grant that"}};
  } else if (path.graph) {
    error = Error{notice.cause +
                  ". The index from which such rows are delivered was not built yet: a rescan "
                  "builds it, while after a skip the next cascade may pause the feed again"};
  }
  if (!path.graph && notice.siblings) {
    std::ranges::copy_if(*notice.siblings, std::back_inserter(unknown), [&](const TableName& each) {
      return each != notice.table && !index_.is_middle(each);
    });
  }
  Notice halted{.kind = notice.kind,
                .siblings = std::make_shared<const std::vector<TableName>>(unknown)};
  for (const TableName& table : unknown) {
    halted.table = table;
    halt_unless_skipped({.kind = Change::Kind::notice, .notice = &halted}, error, transaction);
  }
}

// A position cannot be inside a cascade, so its rows have the one before it.
void Pump::write_counted(const Change& row, const Stamp& stamp, Transaction& transaction,
                         bool is_derived) {
  if (!traits_.needs_origins || !index_.has_tables() || row.origin == nullptr)
    return write_row(row, stamp, transaction.info());
  write_held(transaction, false);
  const Change& counted = origins_.count(row, is_derived);
  // The stream's last row may be of a table that is only read for the index.
  if (!row.origin->ends_transaction && state_.index.value().reads.middle_tables.empty())
    return write_row(counted, stamp, transaction.info());
  origins_.hold(counted, stamp);
  holding_row_ = transaction.info().begin;
}

void Pump::write_held(Transaction& transaction, bool is_last) {
  if (!origins_.holds()) return;
  const OriginCounter::Held& held = origins_.release(is_last);
  write_or_halt(held.row, transaction,
                [&] { write_row(held.row, held.stamp, transaction.info()); });
  holding_row_.reset();
}

void Pump::write_derived(const Change& row, Transaction& transaction, Timestamp& time) {
  if (scans_) scans_->note(row, transaction.info(), false, !is_of_events_);
  write_or_halt({.schema = row.schema}, transaction, [&] {
    guard_.admit(row.schema);
    const std::uint64_t rows_before = writer_.written().rows;
    write_counted(row, {time, position_before_}, transaction, true);
    setup_.monitor->note_cascaded(writer_.written().rows - rows_before);
  });
  clock_.pass_change(time);
  time = clock_.stamp_for(time.wall, 0);
}

void Pump::derive(const Change& cascade, Transaction& transaction, Timestamp time) {
  halt_unless_known(cascade, transaction);
  const auto refuse = [&](const SchemaPtr& schema, const Error& error) {
    if (setup_.durable) return halt_unless_skipped({.schema = schema}, error, transaction);
    write_gap({.kind = Notice::Kind::cascade, .table = schema->name}, {time});
  };
  inside_cascade_ = transaction.info().begin;
  index_.derive(
      cascade, [&](const Change& row) { write_derived(row, transaction, time); }, refuse);
  inside_cascade_.reset();
}

void Pump::catch_up(const Change& row, Transaction& transaction, Timestamp& time) {
  if (state_.scans.empty()) return;  // No row is in doubt.
  inside_cascade_ = transaction.info().begin;
  index_.catch_up(row, [&](Change late) {
    std::optional<RowOrigin> origin;
    if (row.origin != nullptr) {
      late.origin = &origin.emplace(*row.origin);
      origin->ends_transaction = false;
    }
    write_derived(late, transaction, time);
  });
  inside_cascade_.reset();
}

}  // namespace tailrace
