#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "feed/checkpoint/stored_checkpoint.h"
#include "jobs/sqlite/database.h"

namespace tailrace::sqlite {

// A row of the table `jobs`.
struct JobRow {
  std::uint64_t id = 0;
  std::string identity;
  std::string description;
  std::string options;
  std::uint64_t epoch = 0;
  std::string checkpoint;
  std::string sink_notes;
  std::string pause;
  std::string pause_message;
  std::string served;
};

// SQLite notices damage to its own structures, but not inside a value. So each row is written with
// a checksum, and reading one that does not match it throws Error.

// Oldest first.
[[nodiscard]] std::vector<JobRow> read_jobs(Database& database);
// Also throws Error if there is no such job.
[[nodiscard]] JobRow read_job(Database& database, std::uint64_t id);
// Adds the row, or replaces the one with its id.
void write_job(Database& database, const JobRow& job);

// The table `checkpoint_parts`, whose digests are their checksums.
[[nodiscard]] StoredCheckpoint read_checkpoint(Database& database, const JobRow& job);
void write_parts(Database& database, std::uint64_t job_id, const HeldParts::Difference& difference);

// The table `connections`: URIs by name.
[[nodiscard]] std::map<std::string, std::string> read_connections(Database& database);
void write_connection(Database& database, std::string_view name, std::string_view uri);

}  // namespace tailrace::sqlite
