#include "copy/cutover.h"

#include <fmt/core.h>

#include <thread>

#include "base/crash_point.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/joined_tables.h"
#include "copy/table_state.h"

namespace tailrace::migrate {
namespace {

// Extra time, in which a step that watches the deadline itself can say what it was waiting for.
constexpr Duration grace = std::chrono::milliseconds{600};

Error out_of_time(const CopyOptions& options, std::string_view step) {
  return Error{fmt::format("writes were to stop for at most {}, and that ran out while {}",
                           to_text(options.max_pause), step),
               Fix{"try when there are fewer writes, or raise --max-pause"}};
}

}  // namespace

// A server that has gone silent must not keep the source locked.
Cutover::Ends Cutover::run(CoordinateMode mode, Deadline deadline) try {
  const std::jthread timer{[&](const std::stop_token& done) {
    try {
      sleep_for(deadline - Steady::now() + grace, done);
      sides.cut_off();
    } catch (const Stopped&) {  // The steps have ended in time.
    }
  }};
  return take_steps(mode, deadline);
} catch (const TransientError& error) {
  if (Steady::now() < deadline) throw;
  throw out_of_time(options, std::string{"a server was waited for: "} + error.what());
}

Cutover::Ends Cutover::take_steps(CoordinateMode mode, Deadline deadline) {
  gate.lock(deadline);
  crash_point("after-lock");
  gate.require_no_prepared(deadline);
  gate.await_primary(sides.source(), mode, deadline);
  std::ignore = drain(mode, deadline);
  const std::uint64_t changes = watch.changes();
  const std::vector<TableName> names = tables();
  // A shared table's counter is not the tenant's, and to set it would stop the others' writes.
  if (!sides.is_shared()) carry_over_counters(names);
  if (!bring_joined_rows(options.move, sides, true, deadline))
    throw out_of_time(options, "the rows of joined tables were copied");
  objects.finish(deadline);
  verify(names, deadline);
  crash_point("after-verification");

  // Other tables may go on changing, but a write to ours would now be left behind.
  gate.await_primary(sides.source(), mode, deadline);
  Ends ends{drain(mode, deadline), target_end(mode)};
  await_search(deadline);
  if (!guard.require_untouched(names, deadline))
    throw out_of_time(options, "the target's binlog was read");
  if (watch.changes() != changes) {
    throw Error{"the tables were still being written after the lock",
                Fix{"give a --lock that returns only once all writes have ended"}};
  }
  gate.check_last(sides);
  if (sides.stop().stop_requested()) throw Stopped{};  // The feed may be reading another server.
  if (Steady::now() > deadline) throw out_of_time(options, "it finished");
  return ends;
}

// The end coordinate is read before the feed is waited for. In GTID mode the file's end is awaited
// too, since gtid_executed can trail a commit that has just been acknowledged.
Coordinate Cutover::drain(CoordinateMode mode, Deadline deadline) {
  Coordinate stop = source.resolve(Now{}, mode).coordinate;
  const Coordinate file_end{mysql::log_end(sides.source())};
  std::ignore = await(stop, deadline);
  Position reached = await(file_end, deadline);
  // What is prepared from here on is another tenant's, as this one's writes have stopped.
  for (const Coordinate drained = reached.coordinate;
       reached.xa_from && !reached.xa_from->has_reached(drained);) {
    if (!sides.is_shared() || Steady::now() + 10 * cutover_look_period >= deadline)
      throw_prepared();
    sleep_for(cutover_look_period, sides.stop());
    reached = await(Coordinate{mysql::log_end(sides.source())}, deadline);
  }
  return stop;
}

Position Cutover::await(const Coordinate& end, Deadline deadline) {
  std::optional<Position> reached = waiters.await(end, deadline, sides.stop());
  if (!reached) throw out_of_time(options, "the last changes were applied");
  return std::move(*reached);
}

// What it finds counts as a change of the table.
void Cutover::await_search(Deadline deadline) {
  using Search = mysql::SinkObserver::Search;
  Search due = Search::due;
  watch.search.compare_exchange_strong(due, Search::awaited);
  while (watch.search == Search::awaited) {
    if (Steady::now() >= deadline)
      throw out_of_time(options, "other tenants' cascades were checked");
    sleep_for(cutover_look_period, sides.stop());
  }
}

void Cutover::verify(const std::vector<TableName>& names, Deadline deadline) {
  check.compare_quickest(std::min(guard.comparison_budget(), (deadline - Steady::now()) / 2));
  if (!check.recheck(deadline)) throw out_of_time(options, "the last changes were verified");
  check.require_no_differences();
  if (check.is_clean(names)) {
    const std::optional<TableName> table = check.uncommitted();
    if (!table) return;
    throw Error{fmt::format("an open or a prepared XA transaction has changed {}, and could still "
                            "commit on the source",
                            table->text()),
                Fix{"commit it or roll it back; XA RECOVER lists prepared ones"}};
  }
  throw Error{"the tables changed while they were verified",
              Fix{"give a --lock that returns only once all writes have ended"}};
}

// Ids of rows that were deleted or rolled back must not be given out again.
void Cutover::carry_over_counters(const std::vector<TableName>& names) {
  for (const TableName& table : names) {
    const std::uint64_t next = next_id(sides.source(), table);
    const TableName copy = sides.renames().of(table);
    if (next == 0 || next <= next_id(sides.target(), copy)) continue;
    guard.run_ddl(table,
                  fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}", mysql::quote_name(copy), next));
  }
}

std::optional<Coordinate> Cutover::target_end(CoordinateMode mode) try {
  mysql::Connection& target = sides.target();
  if (target.value("SELECT @@GLOBAL.log_bin + 0") != "1") return std::nullopt;
  if (mode == CoordinateMode::gtid &&
      (target.is_mariadb() || target.value("SELECT @@GLOBAL.gtid_mode") == "ON")) {
    return Coordinate{
        GtidSet::parse(target.value(target.is_mariadb() ? "SELECT @@GLOBAL.gtid_binlog_pos"
                                                        : "SELECT @@GLOBAL.gtid_executed"))};
  }
  return Coordinate{mysql::log_end(target)};
} catch (const mysql::SqlError&) {
  return std::nullopt;  // This user lacks REPLICATION CLIENT there.
}

}  // namespace tailrace::migrate
