#include "connectors/mysql/sink/ddl/ddl_intent.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/digest.h"
#include "base/log.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/sink/progress_table.h"

namespace tailrace::mysql {

DdlLock::DdlLock(Connection& connection, std::uint64_t job_id, std::uint64_t epoch)
    : connection_{connection}, name_{fmt::format("'tailrace.{}.ddl'", job_id)} {
  for (unsigned seconds = 1; connection.value("SELECT GET_LOCK(" + name_ + ", 1)") != "1";
       ++seconds) {
    if (seconds == 2) log::info("waiting for DDL of an earlier run, on {}", connection.name());
    // A frozen process would otherwise keep the lock for ever.
    for (const auto& idle : connection.query(
             "SELECT ID FROM information_schema.PROCESSLIST WHERE COMMAND = 'Sleep' AND ID = "
             "IS_USED_LOCK(" +
             name_ + ")")) {
      try {
        connection.execute("KILL " + idle[0]);
      } catch (const SqlError&) {  // NOLINT(bugprone-empty-catch): it has gone meanwhile.
      }
    }
  }
  if (connection.value(
          fmt::format("SELECT COUNT(*) FROM tailrace.checkpoints WHERE job_id = {} AND epoch = {}",
                      job_id, epoch)) == "1") {
    return;
  }
  connection.interrupt();
  throw TransientError{"another run has taken this job on " + connection.name()};
}

DdlLock::~DdlLock() {
  try {
    if (connection_.is_usable()) connection_.execute("DO RELEASE_LOCK(" + name_ + ")");
  } catch (const std::exception&) {
    connection_.interrupt();  // The server then lets go of it.
  }
}

DdlIntent::DdlIntent(Connection& connection, std::uint64_t job_id, const std::string& place,
                     std::vector<TableName> tables)
    : connection_{connection},
      job_id_{job_id},
      place_{sha256_hex(place)},
      tables_{std::move(tables)},
      before_{digest_tables()} {
  ensure_own_table(connection, "ddl",
                   "(job_id BIGINT UNSIGNED PRIMARY KEY, place BINARY(64) NOT NULL, tables_before "
                   "VARBINARY(64) NOT NULL, gives_up_rows BOOL NOT NULL)");
  const Rows stored = connection.query(fmt::format(
      "SELECT tables_before, gives_up_rows FROM tailrace.ddl WHERE job_id = {} AND place = '{}'",
      job_id, place_));
  if (stored.empty()) return;
  has_given_up_rows_ = stored[0][1] == "1";
  if (stored[0][0].empty()) return;
  may_have_run_ = true;
  has_run_ = stored[0][0] != before_;
  before_ = stored[0][0];
}

std::string DdlIntent::digest_tables() {
  std::string texts;
  for (const TableName& table : tables_)
    texts += show_table(connection_, table).value_or(ShownTable{}).text + '\0';
  return sha256_hex(texts);
}

void DdlIntent::store() {
  connection_.execute(fmt::format("REPLACE INTO tailrace.ddl VALUES ({}, '{}', '{}', {})", job_id_,
                                  place_, may_have_run_ ? before_ : "", has_given_up_rows_));
}

void DdlIntent::run_once(const std::function<void()>& run, bool is_harmless_twice) {
  if (has_run_) return;
  const bool is_repeat = std::exchange(may_have_run_, true);
  store();
  crash_point("before-ddl");
  // Someone may alter the table by hand after a failure, which must not pass for this statement.
  const auto withdraw = [&] {
    has_given_up_rows_ |= is_repeat && !is_harmless_twice;
    may_have_run_ = false;
    store();
  };
  try {
    run();
  } catch (const SqlError&) {
    withdraw();
    throw;
  } catch (const LockError&) {
    withdraw();
    throw;
  }
  crash_point("after-ddl");
  has_run_ = true;
  if (!is_repeat || is_harmless_twice || digest_tables() != before_) return;
  has_given_up_rows_ = true;
  store();
}

}  // namespace tailrace::mysql
