#include "base/log.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy.h"
#include "copy/copy_watch.h"
#include "copy/write_gate.h"
#include "jobs/changefeed.h"

namespace tailrace::migrate {

std::string identity_of(const TableMove& move) {
  const TableFilter& filter = move.filter;
  std::string identity = table_list(filter.tables);
  if (filter.bounds) identity += " in " + table_list(*filter.bounds);
  if (!filter.excluded_tables.empty()) identity += " but " + table_list(filter.excluded_tables);
  return identity + " as " + move.target.renames.text();
}

std::vector<TableSummary> tables_to_copy(TableMove& move, Source& source) {
  std::vector<TableSummary> tables = source.tables(move.filter);
  if (tables.empty()) {
    source.prepare(move.filter, {.streams = false, .scans = true});  // It suggests a name.
    throw Error{"no table matches", Fix{"check the names, and this user's grants"}};
  }
  move.target.renames.warn_of_unused(tables);
  return tables;
}

void require_all_visible(TableFilter filter, Source& source) {
  source.prepare(filter, {.streams = false, .scans = true, .is_new = false});
}

Result plan_copy(CopyOptions options, const std::stop_token& stop) {
  TableMove& move = options.move;
  const FeedOptions feed = options.plan().options;
  Sides sides{move.choose_source(stop), move.target, stop};
  const auto source = mysql::open_server_source(sides.source_address(), {.stop = stop});
  source->prepare(move.filter, {.mode = feed.log.coordinates.value_or(CoordinateMode::file),
                                .scans = true,
                                .log = feed.log});
  WriteGate{options}.check(sides);
  CopyWatch{options}.check_replica(stop);

  const auto progress = mysql::read_progress(sides.target(), CopyStore::id_of(identity_of(move)));
  const bool has_begun = progress && progress->sequence != 0 && !options.restarts;
  using Contents = mysql::TargetTables::Contents;
  mysql::TargetTables catalog{move.target, sides.target(), *source, move.filter};
  Result plan{.columns = {"source", "target", "estimated_rows", "action"}};
  for (const TableSummary& table : tables_to_copy(move, *source)) {
    const bool exists = catalog.check(table.name, has_begun ? Contents::any : Contents::empty);
    plan.rows.push_back({table.name.text(), move.target.renames.of(table.name).text(),
                         static_cast<std::int64_t>(table.estimated_rows),
                         has_begun ? "resume, unless cut over"
                         : exists  ? "copy"
                                   : "create and copy"});
  }
  log::info("all checks have passed, and nothing was written");
  return plan;
}

}  // namespace tailrace::migrate
