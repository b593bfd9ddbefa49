#include "jobs/sqlite/sqlite_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text/text.h"
#include "jobs/sqlite/job_rows.h"
#include "jobs/sqlite/migrations.h"
#include "jobs/sqlite/store_file.h"
#include "sql/statement.h"

namespace tailrace {
namespace sqlite {
namespace {

// Not `to_text`, which redacts: `serve` needs a job's secrets to resume it.
std::string as_typed(const OptionList& options) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : options) {
    parts.push_back(value ? name + " = " + string_literal(*value) : name);
  }
  return join(parts, ", ");
}

class SqliteFeedStore final : public FeedStore {
 public:
  SqliteFeedStore(Database& database, std::uint64_t id, std::filesystem::path folder)
      : database_{database}, id_{id}, folder_{std::move(folder)} {}

  [[nodiscard]] std::uint64_t job_id() const override { return id_; }
  [[nodiscard]] std::filesystem::path cache_folder() const override { return folder_; }

  StoredFeed begin_epoch() override {
    StoredFeed stored;
    database_.transact([&] {
      JobRow job = read_job(database_, id_);
      ++job.epoch;
      write_job(database_, job);
      stored = {job.epoch, read_checkpoint(database_, job), job.sink_notes, job.pause};
    });
    epoch_ = stored.epoch;
    held_ = HeldParts{stored.checkpoint};
    return stored;
  }

  void save_notes(Bytes notes) override {
    update([&](JobRow& job) { job.sink_notes = notes; });
  }

  void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) override {
    held_.update(checkpoint, [&](const HeldParts::Difference& difference) {
      update([&](JobRow& job) {
        job.checkpoint = checkpoint.record;
        job.sink_notes = notes;
        write_parts(database_, id_, difference);
      });
    });
  }

  void save_pause(Bytes pause, std::string_view message) override {
    update([&](JobRow& job) {
      job.pause = pause;
      job.pause_message = pause.empty() ? "" : message;
    });
  }

  void record_decision(std::string_view text) override {
    update([&](JobRow& job) {
      database_.run("INSERT INTO decisions (job_id, decision) VALUES (?, ?)", {job.id, text});
    });
  }

 private:
  // Every write goes through here, so none happens outside the epoch that this object began.
  void update(const std::function<void(JobRow&)>& change) {
    database_.transact([&] {
      JobRow job = read_job(database_, id_);
      if (job.epoch != epoch_) {
        throw Error{fmt::format("job {} in the store {} belongs to another run (epoch {})", id_,
                                database_.path().string(), job.epoch),
                    Fix{"let that run carry on"}};
      }
      change(job);
      write_job(database_, job);
    });
  }

  Database& database_;
  std::uint64_t id_;
  std::filesystem::path folder_;
  std::optional<std::uint64_t> epoch_;
  HeldParts held_;
};

class SqliteStore final : public JobStore {
 public:
  explicit SqliteStore(const std::filesystem::path& path) : file_{path}, database_{file_.path()} {
    // A file that we refuse must stay as it is, and so must its log.
    database_.merge_log_on_close(!file_.has_log());
    database_.run("PRAGMA synchronous = FULL");
    database_.run("PRAGMA secure_delete = ON");  // Erases dropped secrets on disk.
    check_integrity();
    bool had_paths = false;
    migrate(database_, store_migrations(), [&] {
      had_paths = remove_webhook_paths();
      std::ignore = jobs();
      std::ignore = connections();
    });
    database_.merge_log_on_close(true);
    database_.run("PRAGMA journal_mode = WAL");                       // One fsync for each commit.
    if (had_paths) database_.run("PRAGMA wal_checkpoint(TRUNCATE)");  // Erases the paths on disk.
  }

  std::vector<Job> jobs() override {
    std::vector<Job> result;
    const auto lock = database_.hold();
    for (const JobRow& row : read_jobs(database_)) result.push_back(job_of(row));
    return result;
  }

  Job job(std::uint64_t job_id) override {
    const auto lock = database_.hold();
    return job_of(read_job(database_, job_id));
  }

  std::uint64_t define(const JobDefinition& definition) override {
    JobRow job{.id = random_job_id()};
    database_.transact([&] {
      const auto ids =
          database_.run("SELECT id FROM jobs WHERE identity = ?", {definition.identity});
      if (!ids.empty())
        job = read_job(database_, parse_number<std::uint64_t>(ids[0][0]).value_or(0));
      write(job, definition);
    });
    return job.id;
  }

  void revise(std::uint64_t job_id, const JobDefinition& definition,
              const JobRevision& revision) override {
    database_.transact([&] {
      JobRow job = read_job(database_, job_id);
      if (revision.checkpoint) {
        replace_checkpoint(job, *revision.checkpoint);
        ++job.epoch;
      }
      if (revision.forgets_sink_notes) job.sink_notes.clear();
      write(job, definition);
    });
  }

  void restore(const Job& job, const StoredFeed& state) override {
    database_.transact([&] {
      const auto taken = database_.run("SELECT id FROM jobs WHERE identity = ? OR id = ?",
                                       {job.definition.identity, job.id});
      if (!taken.empty()) throw same_identity(job);
      JobRow row{.id = job.id,
                 .epoch = state.epoch,
                 .sink_notes = state.sink_notes,
                 .pause = state.pause,
                 .pause_message = job.pause_message};
      replace_checkpoint(row, state.checkpoint);
      write(row, job.definition);
      for (const std::string& decision : job.decisions) {
        database_.run("INSERT INTO decisions (job_id, decision) VALUES (?, ?)", {job.id, decision});
      }
    });
  }

  void remove(std::uint64_t job_id) override {
    database_.transact([&] {
      database_.run("DELETE FROM decisions WHERE job_id = ?", {job_id});
      database_.run("DELETE FROM checkpoint_parts WHERE job_id = ?", {job_id});
      database_.run("DELETE FROM jobs WHERE id = ?", {job_id});
    });
    remove_files(job_id);
  }

  [[nodiscard]] std::filesystem::path files_folder() const override {
    return database_.path().string() + "-cache";
  }

  std::map<std::string, std::string> connections() override { return read_connections(database_); }
  void put_connection(const std::string& name, const std::string& uri) override {
    write_connection(database_, name, uri);
  }
  void remove_connection(const std::string& name) override {
    database_.run("DELETE FROM connections WHERE name = ?", {name});
  }

  std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) override {
    return std::make_unique<SqliteFeedStore>(database_, read_job(database_, job_id).id,
                                             folder_of(job_id));
  }

 private:
  Job job_of(const JobRow& row) {
    Job job{.id = row.id,
            .definition =
                JobDefinition{
                    .identity = row.identity, .description = row.description, .served = row.served},
            .checkpoint = read_checkpoint(database_, row),
            .pause_message = row.pause_message,
            .decisions = decisions(row.id)};
    parse_option_list(row.options, job.definition.options);
    return job;
  }

  void replace_checkpoint(JobRow& job, const StoredCheckpoint& checkpoint) {
    HeldParts{read_checkpoint(database_, job)}.update(
        checkpoint, std::bind_front(write_parts, std::ref(database_), job.id));
    job.checkpoint = checkpoint.record;
  }

  void write(JobRow& job, const JobDefinition& definition) {
    job.identity = definition.identity;
    job.description = definition.description;
    job.options = as_typed(definition.options);
    job.served = definition.served;
    write_job(database_, job);
  }

  // Returns whether there were any.
  bool remove_webhook_paths() {
    bool found = false;
    for (const JobRow& stored : read_jobs(database_)) {
      JobRow job = stored;
      job.identity = with_webhook_digest(job.identity);
      job.description = without_webhook_path(job.description);
      if (job.identity == stored.identity && job.description == stored.description) continue;
      write_job(database_, job);
      found = true;
    }
    return found;
  }

  void check_integrity() {
    std::string finding = database_.run("PRAGMA integrity_check(1)").at(0).at(0);
    std::ranges::replace(finding, '\n', ' ');
    if (finding != "ok") throw_corrupt(file_.path(), finding);
  }

  std::vector<std::string> decisions(std::uint64_t job_id) {
    std::vector<std::string> texts;
    for (Database::Row& row : database_.run(
             "SELECT decision FROM decisions WHERE job_id = ? ORDER BY number", {job_id})) {
      texts.push_back(std::move(row.front()));
    }
    return texts;
  }

  StoreFile file_;  // First, so that it outlives the connection.
  Database database_;
};

}  // namespace
}  // namespace sqlite

std::unique_ptr<JobStore> open_sqlite_store(const std::filesystem::path& path) {
  return std::make_unique<sqlite::SqliteStore>(path);
}

}  // namespace tailrace
