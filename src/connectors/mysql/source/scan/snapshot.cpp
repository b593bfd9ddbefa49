// Only MariaDB's InnoDB says at which coordinate a snapshot is. Elsewhere it lies between two: one
// that is known to be visible before it, and the log's end after it. If the log has no write to the
// table between the two, either will do.
#include "connectors/mysql/source/scan/snapshot.h"

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/log/log_reader.h"
#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/server_log.h"

namespace tailrace::mysql {
namespace {

constexpr unsigned tries_before_lock = 20;
constexpr Duration wait_between_warnings = std::chrono::seconds{10};
constexpr Duration wait_between_tries = std::chrono::milliseconds{1};

void warn_of_busy_table(const TableName& table) {
  log::warn("{}", describe(Error{"the scan of " + table.text() +
                                     " is waiting for an instant at which nothing writes to it",
                                 Fix{"GRANT LOCK TABLES ON " + quote_name(table.database) +
                                     ".* to this user, for a lock to make one"}}));
}

}  // namespace

// It is not held if the user lacks the grant, or if writers have kept the table for too long.
class Snapshots::ReadLock {
 public:
  ReadLock(Connection& connection, const std::vector<TableName>& tables) : connection_{connection} {
    lock(tables);
  }
  ReadLock(const ReadLock&) = delete;
  ReadLock& operator=(const ReadLock&) = delete;
  ~ReadLock() {
    try {
      if (is_held_ && connection_.is_usable()) connection_.execute("UNLOCK TABLES");
    } catch (const std::exception&) {
      connection_.interrupt();  // The server then lets go of it.
    }
  }

  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  void lock(const std::vector<TableName>& tables) try {
    std::vector<std::string> locks;
    for (const TableName& table : tables) locks.push_back(quote_name(table) + " READ");
    connection_.execute("LOCK TABLES " + join(locks, ", "));
    is_held_ = true;
  } catch (const SqlError& error) {
    using enum Refusal;
    // MariaDB 12's read_only can forbid locks.
    if (!error.is(
            {database_denied, table_denied, no_such_table, no_such_database, prevented_by_option}))
      throw;
  } catch (const LockError&) {  // NOLINT(bugprone-empty-catch): it is not held.
  }

  Connection& connection_;
  bool is_held_ = false;
};

Connection& Snapshots::second() {
  if (!second_ || !second_->is_quiet()) second_ = link_.connect(link_.address().timeout);
  return *second_;
}

std::optional<FileCoordinate> Snapshots::read(const ChunkRequest& request, bool has_transactions,
                                              const Reader& reader) {
  const Deadline start = Steady::now();
  std::optional<FileCoordinate> found;
  try {
    if (!has_transactions) {
      found = read_without_transaction(request.table, reader);
    } else if (link_.control().is_mariadb() && !request.after_two_phase) {
      found = read_with_coordinate(request.visible_to.value().file(), reader);
    } else {
      found = read_in_transaction(
          request, request.after_two_phase || failures_ >= tries_before_lock, reader);
    }
  } catch (const SqlError& error) {
    if (!error.is({Refusal::definition_changed})) throw;
  }
  failures_ = found ? 0 : failures_ + 1;
  if (found) return found;
  if (failures_ == 1) warn_at_ = start + wait_between_warnings;
  if (Steady::now() >= warn_at_) {
    warn_of_busy_table(request.table);
    warn_at_ = Steady::now() + wait_between_warnings;
  }
  // A try may have kept writers waiting, so they get as long again.
  sleep_for(has_transactions ? wait_between_tries : Steady::now() - start, link_.stop());
  return std::nullopt;
}

std::optional<FileCoordinate> Snapshots::read_with_coordinate(const FileCoordinate& least,
                                                              const Reader& reader) {
  Connection& connection = link_.control();
  if (!await_visibility(connection, least, link_.stop())) return std::nullopt;
  const ReadTransaction snapshot{connection, ReadTransaction::View::of_its_start};
  FileCoordinate coordinate = snapshot_coordinate(connection);
  if (coordinate < least || !reader.open()) return std::nullopt;
  reader.select([] {});
  return coordinate;
}

std::optional<FileCoordinate> Snapshots::read_in_transaction(const ChunkRequest& request,
                                                             bool wants_lock,
                                                             const Reader& reader) {
  Connection& connection = link_.control();
  std::optional<ReadLock> lock;
  std::vector<TableName> tables = request.companions;
  tables.push_back(request.table);
  if (wants_lock) lock.emplace(second(), tables);
  // A lock holds off cascades too.
  if (!(lock && lock->is_held())) std::ranges::copy(request.ancestors, std::back_inserter(tables));
  const FileCoordinate from = log_end(connection);
  if (!(lock && lock->is_held()) && !await_visibility(connection, from, link_.stop()))
    return std::nullopt;
  const ReadTransaction snapshot{connection, ReadTransaction::View::of_its_start};
  FileCoordinate to = log_end(connection);
  lock.reset();
  if (is_written(tables, from, to) || !reader.open()) return std::nullopt;
  reader.select([] {});
  return to;
}

// The SELECT keeps writers waiting in any case, so a lock costs nothing more. Without one, the
// log's end is taken while they still wait.
std::optional<FileCoordinate> Snapshots::read_without_transaction(const TableName& table,
                                                                  const Reader& reader) {
  Connection& connection = link_.control();
  if (const ReadLock lock{connection, {table}}; lock.is_held()) {
    if (!reader.open()) return std::nullopt;
    reader.select([] {});
    return log_end(connection);
  }
  Connection& other = second();
  const ReadTransaction transaction{connection};
  if (!reader.open()) return std::nullopt;
  const FileCoordinate from = log_end(connection);
  if (!await_idle_table(connection, table, link_.stop())) return std::nullopt;
  std::optional<FileCoordinate> to;
  reader.select([&] { to = log_end(other); });
  if (!to) to = log_end(other);
  return is_written({table}, from, *to) ? std::nullopt : to;
}

void Snapshots::await_writers(const TableName& table) {
  for (unsigned seconds = 1; !await_idle_table(link_.control(), table, link_.stop()); ++seconds) {
    if (ReadLock{second(), {table}}.is_held()) return;
    if (seconds % 10 == 2) warn_of_busy_table(table);
  }
}

bool Snapshots::is_written(const std::vector<TableName>& tables, const FileCoordinate& from,
                           const FileCoordinate& to) {
  if (from >= to) return false;
  ServerLog log{link_, std::nullopt};
  return has_changes(log, tables, ignores_case_, Coordinate{from}, to, link_.stop());
}

}  // namespace tailrace::mysql
