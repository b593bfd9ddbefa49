#include "connectors/mysql/sink/progress_table.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/text/text.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {
namespace {

std::string worker_lock(std::uint64_t job_id, unsigned worker) {
  return fmt::format("'tailrace.{}.{}'", job_id, worker);
}

bool has_own_table(Connection& connection, const std::string& table) {
  return open_table(connection, {"tailrace", table}) == Access::granted;
}

std::vector<Progress> select_progress(Connection& connection, const std::string& condition) {
  std::vector<Progress> all;
  for (auto& row : connection.query(
           "SELECT epoch, sequence, checkpoint FROM tailrace.checkpoints WHERE " + condition)) {
    all.push_back({parse_number<std::uint64_t>(row[0]).value(),
                   parse_number<std::uint64_t>(row[1]).value(), std::move(row[2])});
  }
  return all;
}

TransientError overtaken(const Connection& connection) {
  return TransientError{"another run has taken this job on " + connection.name()};
}

// A frozen process would otherwise keep its row locks for ever.
void end_sessions(Connection& connection, std::uint64_t job_id) {
  std::vector<std::string> holders;
  for (unsigned worker = 0; worker < most_workers; ++worker)
    holders.push_back("IS_USED_LOCK(" + worker_lock(job_id, worker) + ")");
  const Rows sessions = connection.query("SELECT " + join(holders, ", "));
  for (const std::string& session : sessions.at(0)) {
    try {
      if (!session.empty()) connection.execute("KILL " + session);
    } catch (const SqlError&) {  // It has just ended, or is another user's; the epoch still holds.
    }
  }
}

}  // namespace

void ensure_own_table(Connection& connection, const std::string& table,
                      const std::string& columns) try {
  if (has_own_table(connection, table)) return;
  connection.execute("CREATE DATABASE IF NOT EXISTS tailrace");
  connection.execute("CREATE TABLE IF NOT EXISTS tailrace." + table + " " + columns +
                     " ENGINE = InnoDB");
} catch (const SqlError& error) {
  throw Error{
      fmt::format("cannot create tailrace.{}, where progress is kept: {}", table, error.what()),
      Fix{"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON tailrace.* to this user, on a "
          "server that is not read-only"}};
}

std::optional<Progress> read_progress(Connection& connection, std::uint64_t job_id) {
  if (!has_own_table(connection, "checkpoints")) return std::nullopt;
  std::vector<Progress> found = select_progress(connection, fmt::format("job_id = {}", job_id));
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::vector<Progress> read_all_progress(Connection& connection) {
  if (!has_own_table(connection, "checkpoints")) return {};
  return select_progress(connection, "sequence > 0");
}

void forget_progress(Connection& connection, std::uint64_t job_id) {
  if (!has_own_table(connection, "checkpoints")) return;
  connection.execute(
      fmt::format("UPDATE tailrace.checkpoints SET epoch = epoch + 1, sequence = 0, checkpoint = "
                  "'' WHERE job_id = {}",
                  job_id));
}

Progress take_progress(Connection& connection, std::uint64_t job_id, std::uint64_t least_epoch) {
  ensure_own_table(connection, "checkpoints",
                   "(job_id BIGINT UNSIGNED PRIMARY KEY, epoch BIGINT UNSIGNED NOT NULL, "
                   "sequence BIGINT UNSIGNED NOT NULL, checkpoint LONGBLOB NOT NULL)");
  end_sessions(connection, job_id);
  // In no transaction, whose lock a process that froze here would keep from its successor.
  connection.execute(
      fmt::format("INSERT INTO tailrace.checkpoints VALUES ({0}, LAST_INSERT_ID({1}), 0, '') ON "
                  "DUPLICATE KEY UPDATE epoch = LAST_INSERT_ID(GREATEST(epoch + 1, {1}))",
                  job_id, least_epoch));
  crash_point("during-take-over");
  std::vector<Progress> own =
      select_progress(connection, fmt::format("job_id = {} AND epoch = LAST_INSERT_ID()", job_id));
  if (own.empty()) throw overtaken(connection);
  return std::move(own.front());
}

void enlist(Connection& connection, std::uint64_t job_id, unsigned worker) {
  if (connection.value("SELECT GET_LOCK(" + worker_lock(job_id, worker) + ", 10)") == "1") return;
  throw TransientError{"an earlier run of this job still has a session on " + connection.name()};
}

void write_progress(Connection& connection, std::uint64_t job_id, const Progress& progress) {
  connection.execute(
      fmt::format("UPDATE tailrace.checkpoints SET sequence = {}, checkpoint = X'{}' WHERE job_id "
                  "= {} AND epoch = {}",
                  progress.sequence, to_hex(progress.checkpoint), job_id, progress.epoch));
  if (connection.value("SELECT ROW_COUNT()") == "1") return;
  throw overtaken(connection);
}

}  // namespace tailrace::mysql
