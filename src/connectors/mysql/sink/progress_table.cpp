#include "connectors/mysql/sink/progress_table.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t parts_statement_bytes = 512 << 10;

std::string worker_lock(std::uint64_t job_id, unsigned worker) {
  return fmt::format("'tailrace.{}.{}'", job_id, worker);
}

bool has_own_table(Connection& connection, const std::string& table) {
  return open_table(connection, {"tailrace", table}) == Access::granted;
}

// One statement, so that records and parts are from one snapshot.
std::vector<Progress> select_progress(Connection& connection, const std::string& condition,
                                      bool has_parts) {
  std::string sql =
      "SELECT job_id, '', checkpoint, epoch, sequence FROM tailrace.checkpoints WHERE " + condition;
  if (has_parts) {
    sql +=
        " UNION ALL SELECT job_id, digest, content, 0, 0 FROM tailrace.checkpoint_parts JOIN "
        "tailrace.checkpoints USING (job_id) WHERE " +
        condition;
  }
  std::vector<Progress> all;
  std::map<std::string, std::shared_ptr<CheckpointParts>> parts;
  for (auto& row : connection.query(sql)) {
    auto& own = parts.try_emplace(row[0], std::make_shared<CheckpointParts>()).first->second;
    if (row[1].empty()) {
      all.push_back({parse_number<std::uint64_t>(row[3]).value(),
                     parse_number<std::uint64_t>(row[4]).value(),
                     {std::move(row[2]), own},
                     parse_number<std::uint64_t>(row[0]).value()});
    } else {
      own->push_back({std::move(row[1]), std::move(row[2])});
    }
  }
  return all;
}

std::vector<Progress> find_progress(Connection& connection, const std::string& condition) {
  if (!has_own_table(connection, "checkpoints")) return {};
  return select_progress(connection, condition, has_own_table(connection, "checkpoint_parts"));
}

// Appends `head`, the items with commas, and `tail`, as often as their size calls for.
void append_for_all(std::vector<std::string>& statements, const std::string& head,
                    const std::vector<std::string>& items, std::string_view tail) {
  for (auto next = items.begin(); next != items.end();) {
    std::string sql = head + *next++;
    while (next != items.end() && sql.size() + next->size() < parts_statement_bytes)
      sql += "," + *next++;
    statements.push_back(sql.append(tail));
  }
}

// A statement that overflows unless `condition` holds, and so ends those that were sent with it.
std::string require_sql(const std::string& condition) {
  return "SET @tailrace_check = ~0 + (NOT (" + condition + "))";
}

TransientError fenced_error(const Connection& connection) {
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
    } catch (const SqlError&) {  // Gone, or another user's; the epoch still fences it.
    }
  }
}

}  // namespace

std::string listed_name(const TableName& table) {
  return fmt::format("IF(@@lower_case_table_names = 0, {0}, LOWER({0}))",
                     quote_text(quote_name(table)));
}

void ensure_own_table(Connection& connection, const std::string& table,
                      const std::string& columns) try {
  if (has_own_table(connection, table)) return;
  connection.query_all(
      {"CREATE DATABASE IF NOT EXISTS tailrace",
       "CREATE TABLE IF NOT EXISTS tailrace." + table + " " + columns + " ENGINE = InnoDB"});
} catch (const SqlError& error) {
  throw Error{
      fmt::format("cannot create tailrace.{}, where progress is kept: {}", table, error.what()),
      Fix{"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON tailrace.* to this user, on a "
          "server that is not read-only"}};
}

std::optional<Progress> read_progress(Connection& connection, std::uint64_t job_id) {
  std::vector<Progress> found = find_progress(connection, fmt::format("job_id = {}", job_id));
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::vector<Progress> read_all_progress(Connection& connection) {
  return find_progress(connection, "sequence > 0");
}

void forget_progress(Connection& connection, std::uint64_t job_id) {
  if (!has_own_table(connection, "checkpoints")) return;
  connection.execute(
      fmt::format("UPDATE tailrace.checkpoints SET epoch = epoch + 1, sequence = 0, checkpoint = "
                  "'' WHERE job_id = {}",
                  job_id));
}

bool has_other_writers(Connection& connection, std::uint64_t job_id) {
  return !connection
              .query(fmt::format("SELECT 1 FROM tailrace.checkpoints WHERE job_id <> {} AND "
                                 "IS_USED_LOCK(CONCAT('tailrace.', job_id, '.0')) LIMIT 1",
                                 job_id))
              .empty();
}

Progress take_progress(Connection& connection, std::uint64_t job_id, std::uint64_t least_epoch) {
  ensure_own_table(connection, "checkpoints",
                   "(job_id BIGINT UNSIGNED PRIMARY KEY, epoch BIGINT UNSIGNED NOT NULL, "
                   "sequence BIGINT UNSIGNED NOT NULL, checkpoint LONGBLOB NOT NULL)");
  ensure_own_table(connection, "checkpoint_parts",
                   "(job_id BIGINT UNSIGNED, digest BINARY(32), content LONGBLOB NOT NULL, PRIMARY "
                   "KEY (job_id, digest))");
  end_sessions(connection, job_id);
  // Outside any transaction: a process that froze in one would keep the row locked.
  connection.execute(
      fmt::format("INSERT INTO tailrace.checkpoints VALUES ({0}, LAST_INSERT_ID({1}), 0, '') ON "
                  "DUPLICATE KEY UPDATE epoch = LAST_INSERT_ID(GREATEST(epoch + 1, {1}))",
                  job_id, least_epoch));
  crash_point("during-take-over");
  std::vector<Progress> own =
      select_progress(connection, fmt::format("job_id = {} AND epoch = LAST_INSERT_ID()", job_id),
                      /*has_parts=*/true);
  if (own.empty()) throw fenced_error(connection);
  return std::move(own.front());
}

void register_session(Connection& connection, std::uint64_t job_id, unsigned worker) try {
  connection.execute_all(require_sql("GET_LOCK(" + worker_lock(job_id, worker) + ", 10) <=> 1") +
                         "; SET autocommit = 0");
} catch (const SqlError& error) {
  if (!error.is({Refusal::out_of_range})) throw;
  throw TransientError{"an earlier run of this job still has a session on " + connection.name()};
}

// Usually in one round trip.
void commit_progress(Connection& connection, std::uint64_t job_id, const Progress& progress,
                     const HeldParts::Difference& parts) try {
  std::vector<std::string> rows;
  std::vector<std::string> digests;
  for (const auto& [digest, content] : parts.added) {
    rows.push_back(fmt::format("({},{},X'{}')", job_id, quote_text(digest), to_hex(content)));
  }
  std::ranges::transform(parts.dropped, std::back_inserter(digests), quote_text);
  std::vector<std::string> statements;
  append_for_all(statements, "INSERT INTO tailrace.checkpoint_parts VALUES ", rows, "");
  append_for_all(
      statements,
      fmt::format("DELETE FROM tailrace.checkpoint_parts WHERE job_id = {} AND digest IN (",
                  job_id),
      digests, ")");

  std::string packet = fmt::format(
      "UPDATE tailrace.checkpoints SET sequence = {}, checkpoint = X'{}' WHERE job_id = {} AND "
      "epoch = {}; {}",
      progress.sequence, to_hex(progress.checkpoint.record), job_id, progress.epoch,
      require_sql("ROW_COUNT() = 1"));
  for (const std::string& sql : statements) {
    if (packet.size() + sql.size() > parts_statement_bytes) {
      connection.execute_all(packet);
      packet = sql;
    } else {
      packet += ";" + sql;
    }
  }
  connection.execute_all(packet + "; COMMIT");
} catch (const SqlError& error) {
  if (error.is({Refusal::out_of_range})) throw fenced_error(connection);
  throw;
}

}  // namespace tailrace::mysql
