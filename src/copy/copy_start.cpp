#include "copy/copy_start.h"

#include "base/log.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy.h"
#include "copy/finish_cutover.h"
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

// A copy that has rows and no stored definitions was begun by release 52203d1. That computed stored
// columns and indexes in UTC, and no comparison shows a wrong index.
void mend_released_copy(CopyStore& store, const std::vector<TableSummary>& tables, Sides& sides) {
  if (!store.definitions().empty() || store.begin_epoch().checkpoint.empty()) return;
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
  const std::optional<TableName> table = pause.empty() ? std::nullopt : Pause::parse(pause).table;
  if (table && !table->table.empty() && !options.accepts_target_ddl) {
    store.forget_definitions(table);
  } else if (!pause.empty() || options.answer == Answer::rescan || options.accepts_target_ddl) {
    store.forget_definitions();
  }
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
  const auto source = mysql::open_server_source(sides.source_address(), {.stop = stop});
  source->prepare(move.filter, {.streams = false, .is_new = false});
  const std::vector<TableSummary> tables = tables_to_copy(move, *source);
  const bool has_no_copies = is_all_gone(move, tables, sides);
  gate.check(sides);
  auto store = std::make_unique<CopyStore>(move.target, identity_of(move));
  const std::string server = mysql::server_of(sides.source());
  const CopyStore::Stage stage = store->stage();
  const bool starts_anew = options.restarts || (stage == done && has_no_copies);
  if (stage != following && store->stage_source() != server) {
    if (!starts_anew) {
      throw Error{
          "tables of these names have been, or were being, cut over to this target from another "
          "server",
          Fix{"check SOURCE; to copy this one, empty or rename the target's tables and add "
              "--restart"}};
    }
  } else if (stage == unlocking && starts_anew) {
    log::warn("the last run's --unlock is left out, as its tables are to be copied anew");
  } else if (stage == unlocking) {
    finish_cutover(options, sides, *source, gate);
    store->save_stage(done, server);
    log::info("the last run's cutover is now finished, with its --unlock");
    return nullptr;
  } else if (stage != following && stage != done) {
    log::warn("the last run ended during a cutover, so the source is given back first");
    gate.give_back(stage);
    store->save_stage(following, server);
  }
  if (starts_anew) {
    // A restart that will be refused must not erase what is known of these tables.
    mysql::TargetTables catalog{move.target, sides.target(), *source, move.filter};
    for (const TableSummary& table : tables)
      catalog.check(table.name, mysql::TargetTables::Contents::empty);
    store->start_anew();
  }
  if (starts_anew || stage < unlocking) {
    require_all_visible(move.filter, *source);
    mend_released_copy(*store, tables, sides);
    accept_expected_ddl(options, *store);
    return store;
  }
  const Error over{"this copy has been cut over already, so nothing was copied",
                   Fix{"to copy anew, empty the target's tables and add --restart"}};
  // Status 0 would tell a script to switch the application.
  if (options.cuts_over && !are_equal(sides, tables, move.filter)) {
    throw Error{std::string{over.what()} + ", and the tables have come to differ", over.fix()};
  }
  log::info("{}; {}", over.what(), over.fix().text);
  return nullptr;
}

}  // namespace tailrace::migrate
