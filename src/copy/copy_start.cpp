#include "base/log.h"
#include "change/gap.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy.h"
#include "copy/copy_plan.h"
#include "copy/engines.h"
#include "copy/joined_tables.h"
#include "copy/objects/object_stages.h"
#include "copy/verify/verify.h"
#include "feed/pause.h"

namespace tailrace::migrate {
namespace {

bool is_all_gone(const TableMove& move, const std::vector<TableSummary>& tables, Sides& sides) {
  return std::ranges::all_of(tables, [&](const TableSummary& table) {
    return mysql::try_table(sides.target(), move.target.renames.of(table.name)) ==
           mysql::Access::missing;
  });
}

bool is_all_empty(const std::vector<TableSummary>& tables, Sides& sides) {
  return std::ranges::all_of(tables, [&](const TableSummary& table) {
    const TableName copy = sides.renames().of(table.name);
    return mysql::try_table(sides.target(), copy) == mysql::Access::missing ||
           sides.target().query("SELECT 1 FROM " + mysql::quote_name(copy) + " LIMIT 1").empty();
  });
}

// A mistyped tenant would be found equal, and cut over.
void require_tenants_rows(const std::vector<TableSummary>& tables, Sides& sides) {
  bool has_predicate = false;
  for (const TableSummary& table : tables) {
    const std::string predicate = sides.tenant(table.name).sql();
    if (predicate.empty() || predicate == "1") continue;
    if (mysql::has_rows(sides.source(), table.name, predicate)) return;
    has_predicate = true;
  }
  if (has_predicate)
    throw Error{"the source has no row that --where chooses", Fix{"check the tenant's id"}};
}

// A copy that has rows and no stored definitions was begun by release 52203d1. That release
// computed stored columns and indexes in UTC, and no comparison shows a wrong index.
void mend_released_copy(CopyStore& store, const std::vector<TableSummary>& tables, Sides& sides) {
  if (sides.is_shared() || !store.definitions().empty() || store.begin_epoch().checkpoint.empty())
    return;
  for (const TableSummary& table : tables) {
    const TableName copy = sides.renames().of(table.name);
    mysql::Connection& target = sides.target();
    const std::optional<TableDescription> found = mysql::describe_table(target, copy);
    if (!found || !mysql::zone_use_of(found->create_table).affects_writes()) continue;
    const mysql::ApplicationZone zone{target};
    const std::string name =
        target.value("SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)");
    if (name == "UTC" || name == "+00:00") return;
    log::info("rebuilding {} on the target, in the time zone {}", copy.text(), name);
    target.execute("ALTER TABLE " + mysql::quote_name(copy) + " FORCE, ALGORITHM = COPY");
  }
}

// The way on from a pause may be DDL on the target, as may the preparation for a rescan.
void accept_expected_ddl(const CopyOptions& options, CopyStore& store) {
  const std::string pause = store.begin_epoch().pause;
  const Pause cause = pause.empty() ? Pause{} : Pause::parse(pause);
  if (cause.table && !cause.table->table.empty() && !options.accepts_target_ddl) {
    store.forget_definitions(cause.table);
    for (const TableName& sibling : cause.siblings) store.forget_definitions(sibling);
  } else if (!pause.empty() || options.answer == Answer::rescan || options.accepts_target_ddl) {
    store.forget_definitions();
  }
}

// Whether the tables may have changed after `from`. A tenant's own cascade shows by its parent row.
bool has_changed_since(const SourceCheckpoint& from, const TableFilter& filter, Sides& sides,
                       Source& source) try {
  const Coordinate end{mysql::log_end(sides.source())};
  const std::unique_ptr<Stream> stream =
      source.stream(from, {.filter = filter, .before_images = sides.is_shared(), .cascades = true});
  while (Transaction* transaction = stream->next_until(end)) {
    while (const Change* change = transaction->next()) {
      if (change->kind != Change::Kind::notice) {
        if (sides.tenant(change->schema->name).is_changed_by(*change) != false) return true;
      } else if (!sides.is_shared() || change->notice->kind != Notice::Kind::cascade) {
        return true;
      }
    }
  }
  return false;
} catch (const GapError&) {
  return true;
}

[[noreturn]] void refuse_to_unlock(const TableMove& move) {
  throw Error{
      "the source or the target has been written since the last run recorded its cutover, so "
      "--unlock was not run",
      Fix{"if the application has not moved, stop its writes, run tailrace verify --repair "
          "--delete-extra --despite-cutover, and run this again; if it has, carry any later rows "
          "of the source over by hand; to copy anew, " +
          move.emptying() + " and add --restart"}};
}

// Runs --unlock for a cutover that an earlier run has recorded. That run's lock may have ended with
// it, so this throws Error if either server has been written since, so that they differ.
void finish_cutover(const CopyOptions& options, Sides& sides, Source& source, WriteGate& gate) {
  const TableFilter& filter = options.move.filter;
  log::info("either server may have been written since the cutover, so the tables are compared");
  const SourceCheckpoint equal_at{source.resolve(Now{}, CoordinateMode::file)};
  if (!are_equal(sides, source.tables(filter), options.move)) refuse_to_unlock(options.move);
  const CopyStore::Stage stage = gate.stage_for_locking();
  try {
    const Deadline deadline = Steady::now() + options.max_pause;
    // A hook's lock outlasts its process.
    if (options.lock.is_read_only()) gate.lock(deadline);
    gate.await_primary(sides.source(), CoordinateMode::file, deadline);
    if (has_changed_since(equal_at, filter, sides, source)) refuse_to_unlock(options.move);
    gate.check_last(sides);
  } catch (...) {
    gate.undo_read_only(stage);
    throw;
  }
  if (options.keeps_engines) {
    for (const TableSummary& table : source.tables(filter))
      restore_engines(sides.source_address(), options.move.target, {table.name});
  }
  gate.unlock();
}

}  // namespace

std::unique_ptr<CopyStore> begin_copy(CopyOptions& options, WriteGate& gate,
                                      const std::stop_token& stop) {
  using enum CopyStore::Stage;
  TableMove& move = options.move;
  // A cutover may have left its server as read-only as the replicas.
  const std::string locked = move.sources.size() > 1
                                 ? CopyStore::cutover_source(move.target, identity_of(move), stop)
                                 : "";
  Sides sides{move.choose_source(stop, locked), move.target, stop};
  const bool is_new = !has_begun(move, sides);
  if (is_new) require_no_blockers(options, sides, &gate);
  const auto source = mysql::open_server_source(sides.source_address(), {.stop = stop});
  source->prepare(move.filter, {.streams = false, .is_new = false});
  const std::vector<TableSummary> tables = tables_to_copy(move, *source);
  if (is_new && sides.is_shared()) require_tenants_rows(tables, sides);
  const bool has_no_copies = is_all_gone(move, tables, sides);
  if (!is_new) gate.check(sides);
  auto store = std::make_unique<CopyStore>(move.target, identity_of(move));
  const std::string server = mysql::server_of(sides.source());
  const CopyStore::Stage stage = store->stage();
  const bool starts_anew = options.restarts || (stage == done && has_no_copies);
  if (stage != following && store->stage_source() != server) {
    if (!starts_anew) {
      throw Error{
          "tables of these names have been, or were being, cut over to this target from another "
          "server",
          Fix{"check SOURCE; to copy this one, give --rename, or " + move.emptying() +
              " and add --restart"}};
    }
  } else if (stage == unlocking && starts_anew) {
    log::warn("the last run's --unlock is left out, as its tables are to be copied anew");
  } else if (stage == unlocking) {
    try {
      finish_cutover(options, sides, *source, gate);
    } catch (const Error&) {
      warn_of_waiting_events(sides.target(), store->job_id());
      throw;
    }
    store->save_stage(done, server);
    release_joined_rows(move, sides.source_address());
    start_events(move.target, store->job_id());
    log::info("the last run's cutover is now finished, with its --unlock");
    return nullptr;
  } else if (stage != following && stage != done) {
    log::warn("the last run ended during a cutover, so the source is given back first");
    gate.give_back(stage);
    store->save_stage(following, server);
  }
  // A live application keeps its triggers: the restart below will be refused.
  if (stage < unlocking || (starts_anew && is_all_empty(tables, sides)))
    withdraw_objects(move.target, store->job_id(), stage >= unlocking);
  if (starts_anew) {
    // A restart that will be refused must not erase what is known of these tables.
    if (!is_new) require_no_blockers(options, sides, nullptr);
    store->start_anew();
  }
  if (starts_anew || stage < unlocking) {
    require_all_visible(move.filter, *source);
    mend_released_copy(*store, tables, sides);
    accept_expected_ddl(options, *store);
    begin_objects(options, sides.source_address(), store->job_id(), stop);
    return store;
  }
  const Error over{"this copy has been cut over already, so nothing was copied",
                   Fix{"to copy anew, " + move.emptying() + " and add --restart"}};
  // Status 0 would tell a script to switch the application.
  const bool has_differences = options.cuts_over && !are_equal(sides, tables, move);
  start_events(move.target, store->job_id());
  if (has_differences) {
    throw Error{std::string{over.what()} + ", and the tables have come to differ", over.fix()};
  }
  log::info("{}; {}", over.what(), over.fix().text);
  return nullptr;
}

}  // namespace tailrace::migrate
