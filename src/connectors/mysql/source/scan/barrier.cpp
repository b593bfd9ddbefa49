#include "connectors/mysql/source/scan/barrier.h"

#include <fmt/core.h>

#include <functional>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/server_link.h"

namespace tailrace::mysql {
namespace {

constexpr std::chrono::seconds longest_wait{1};

bool poll(const std::function<bool()>& passed, const std::stop_token& stop) {
  const Deadline deadline = Steady::now() + longest_wait;
  Backoff backoff{std::chrono::microseconds{200}, std::chrono::milliseconds{20}};
  while (!passed()) {
    if (Steady::now() >= deadline) return false;
    sleep_for(backoff.next(), stop);
  }
  return true;
}

Variables read_status(Connection& connection, std::string_view names) {
  Variables status;
  for (const auto& row :
       connection.query(fmt::format("SHOW STATUS WHERE Variable_name IN ({})", names))) {
    status.values[lower_case(row[0])] = row[1];
  }
  return status;
}

FileCoordinate snapshot_in(const Variables& status) {
  return {status["binlog_snapshot_file"],
          parse_number<std::uint64_t>(status["binlog_snapshot_position"]).value_or(0)};
}

// Outside a transaction, Binlog_snapshot_* is where the last visible commit ends. Its two halves
// can be torn, so it must pass twice in a row. A rotation also moves it, and does so past commits
// that are waiting for a replica: then either none must be waiting, or commits must be flowing.
bool await_on_mariadb(Connection& connection, const FileCoordinate& coordinate,
                      const std::stop_token& stop) {
  constexpr int moves_of_one_rotation = 2;
  FileCoordinate last;
  int moves = 0;
  const auto passes = [&] {
    const Variables status = read_status(connection,
                                         "'Binlog_snapshot_file', 'Binlog_snapshot_position', "
                                         "'Rpl_semi_sync_master_wait_sessions'");
    const FileCoordinate visible = snapshot_in(status);
    if (visible < coordinate) return false;
    moves = visible.file != last.file ? 0 : moves + (visible.offset > last.offset ? 1 : 0);
    last = visible;
    return parse_number<unsigned>(status["rpl_semi_sync_master_wait_sessions"]).value_or(0) == 0 ||
           moves > moves_of_one_rotation;
  };
  const auto passes_twice = [&] {
    const bool has_passed = passes();
    return has_passed && passes();
  };
  return poll(passes_twice, stop);
}

// Whatever is logged and not yet visible owns its GTID, or counts as ongoing if it has none.
bool await_on_mysql(Connection& connection, const std::stop_token& stop) {
  const auto none_anonymous = [&] {
    const Variables status = read_status(connection, "'Ongoing_anonymous_transaction_count'");
    return status["ongoing_anonymous_transaction_count"] == "0";
  };
  if (connection.value("SELECT @@GLOBAL.gtid_mode") != "ON" && !poll(none_anonymous, stop)) {
    return false;
  }
  const GtidSet owned = owned_gtids(connection);
  return owned.empty() ||
         connection.value(fmt::format("SELECT WAIT_FOR_EXECUTED_GTID_SET({}, {})",
                                      quote_text(owned.text()), longest_wait.count())) == "0";
}

}  // namespace

FileCoordinate snapshot_coordinate(Connection& connection) {
  return snapshot_in(read_status(connection, "'Binlog_snapshot_file', 'Binlog_snapshot_position'"));
}

bool await_idle_table(Connection& connection, const TableName& table, const std::stop_token& stop) {
  const std::string sql = fmt::format("SHOW OPEN TABLES FROM {} WHERE `Table` = {} AND In_use > 0",
                                      quote_name(table.database), quote_text(table.table));
  return poll([&] { return connection.query(sql).empty(); }, stop);
}

bool await_visibility(Connection& connection, const FileCoordinate& coordinate,
                      const std::stop_token& stop) {
  return connection.is_mariadb() ? await_on_mariadb(connection, coordinate, stop)
                                 : await_on_mysql(connection, stop);
}

}  // namespace tailrace::mysql
