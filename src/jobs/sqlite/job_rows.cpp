#include "jobs/sqlite/job_rows.h"

#include <fmt/core.h>

#include <array>
#include <boost/crc.hpp>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::sqlite {
namespace {

constexpr std::string_view columns =
    "id, identity, description, options, epoch, checkpoint, sink_notes, pause, pause_message, "
    "served, checksum";

// CRC-32 of `LENGTH:BYTES` for each column in turn, with numbers in decimal.
std::uint32_t checksum(std::span<const std::string_view> fields) {
  boost::crc_32_type crc;
  for (const std::string_view field : fields) {
    const std::string length = fmt::format("{}:", field.size());
    crc.process_bytes(length.data(), length.size());
    crc.process_bytes(field.data(), field.size());
  }
  return crc.checksum();
}

std::uint32_t checksum(const JobRow& job) {
  const std::string id = std::to_string(job.id);
  const std::string epoch = std::to_string(job.epoch);
  std::vector<std::string_view> fields{id,
                                       job.identity,
                                       job.description,
                                       job.options,
                                       epoch,
                                       job.checkpoint,
                                       job.sink_notes,
                                       job.pause,
                                       job.pause_message};
  if (!job.served.empty()) fields.emplace_back(job.served);
  return checksum(fields);
}

JobRow verified(const Database& database, Database::Row row) {
  auto column = row.begin();
  const auto bytes = [&] { return std::move(*column++); };
  const auto number = [&] { return parse_number<std::uint64_t>(bytes()).value_or(0); };
  JobRow job{.id = number(),
             .identity = bytes(),
             .description = bytes(),
             .options = bytes(),
             .epoch = number(),
             .checkpoint = bytes(),
             .sink_notes = bytes(),
             .pause = bytes(),
             .pause_message = bytes(),
             .served = bytes()};
  if (number() != checksum(job)) {
    throw_corrupt(database.path(), fmt::format("job {} does not match its checksum", job.id));
  }
  return job;
}

}  // namespace

std::vector<JobRow> read_jobs(Database& database) {
  std::vector<JobRow> jobs;
  for (auto& row : database.run(fmt::format("SELECT {} FROM jobs ORDER BY number", columns))) {
    jobs.push_back(verified(database, std::move(row)));
  }
  return jobs;
}

JobRow read_job(Database& database, std::uint64_t id) {
  auto rows = database.run(fmt::format("SELECT {} FROM jobs WHERE id = ?", columns), {id});
  if (rows.empty()) {
    throw Error{fmt::format("the store {} has no job {}", database.path().string(), id)};
  }
  return verified(database, std::move(rows.front()));
}

void write_job(Database& database, const JobRow& job) {
  using Blob = Database::Blob;
  database.run(fmt::format("INSERT INTO jobs ({0}) VALUES ({1}) "
                           "ON CONFLICT (id) DO UPDATE SET ({0}) = ({1})",
                           columns, "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"),
               {job.id, job.identity, job.description, job.options, job.epoch, Blob{job.checkpoint},
                Blob{job.sink_notes}, Blob{job.pause}, job.pause_message, Blob{job.served},
                std::uint64_t{checksum(job)}});
}

StoredCheckpoint read_checkpoint(Database& database, const JobRow& job) {
  auto parts = std::make_shared<CheckpointParts>();
  for (auto& row :
       database.run("SELECT digest, content FROM checkpoint_parts WHERE job_id = ?", {job.id})) {
    parts->push_back({std::move(row[0]), std::move(row[1])});
  }
  return {job.checkpoint, std::move(parts)};
}

void write_parts(Database& database, std::uint64_t job_id,
                 const HeldParts::Difference& difference) {
  for (const auto& [digest, content] : difference.added) {
    database.run("REPLACE INTO checkpoint_parts VALUES (?, ?, ?)",
                 {job_id, digest, Database::Blob{content}});
  }
  for (const std::string& digest : difference.dropped) {
    database.run("DELETE FROM checkpoint_parts WHERE job_id = ? AND digest = ?", {job_id, digest});
  }
}

std::map<std::string, std::string> read_connections(Database& database) {
  std::map<std::string, std::string> connections;
  for (const auto& row : database.run("SELECT name, uri, checksum FROM connections")) {
    if (row[2] != std::to_string(checksum(std::array<std::string_view, 2>{row[0], row[1]}))) {
      throw_corrupt(database.path(), "an external connection does not match its checksum");
    }
    connections.emplace(row[0], row[1]);
  }
  return connections;
}

void write_connection(Database& database, std::string_view name, std::string_view uri) {
  database.run("REPLACE INTO connections VALUES (?, ?, ?)",
               {name, uri, std::uint64_t{checksum(std::array{name, uri})}});
}

}  // namespace tailrace::sqlite
