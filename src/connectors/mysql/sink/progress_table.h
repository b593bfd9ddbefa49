#pragma once

#include <optional>
#include <string>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"
#include "feed/checkpoint/stored_checkpoint.h"

// The table `tailrace.checkpoints` on a target, which has a row for each job that writes there; and
// `tailrace.checkpoint_parts`.
namespace tailrace::mysql {

struct Progress {
  std::uint64_t epoch = 0;
  std::uint64_t sequence = 0;  // One more with each commit; 0 before the first.
  StoredCheckpoint checkpoint;
  std::uint64_t job_id = 0;
};

// SQL for one text for all the spellings that the server takes for this table.
[[nodiscard]] std::string listed_name(const TableName& table);

// `columns` is in parentheses. Needs the right to create only if the table is missing.
void ensure_own_table(Connection& connection, const std::string& table, const std::string& columns);

[[nodiscard]] std::optional<Progress> read_progress(Connection& connection, std::uint64_t job_id);
[[nodiscard]] std::vector<Progress> read_all_progress(Connection& connection);
void forget_progress(Connection& connection, std::uint64_t job_id);

// Whether another job has a session that writes there.
[[nodiscard]] bool has_other_writers(Connection& connection, std::uint64_t job_id);

// Ends the sessions of the job's earlier runs, and fails any commit that they might still try.
[[nodiscard]] Progress take_progress(Connection& connection, std::uint64_t job_id,
                                     std::uint64_t least_epoch);
// Takes the named lock by which the job's next run finds this session, and ends it. Its statements
// form transactions from then on.
void register_session(Connection& connection, std::uint64_t job_id, unsigned worker);
// Writes it in the open transaction, and commits that. Throws TransientError if the epoch is no
// longer the job's.
void commit_progress(Connection& connection, std::uint64_t job_id, const Progress& progress,
                     const HeldParts::Difference& parts);

inline constexpr unsigned most_workers = 16;

}  // namespace tailrace::mysql
