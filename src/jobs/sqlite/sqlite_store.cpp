#include "jobs/sqlite/sqlite_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <random>

#include "base/error.h"
#include "jobs/sqlite/job_rows.h"
#include "jobs/sqlite/migrations.h"
#include "jobs/sqlite/store_file.h"
#include "jobs/statement.h"

namespace tailrace {
namespace sqlite {
namespace {

std::uint64_t random_job_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>{1, INT64_MAX}(random);
}

class SqliteFeedStore final : public FeedStore {
 public:
  SqliteFeedStore(Database& database, std::uint64_t id) : database_{database}, id_{id} {}

  [[nodiscard]] std::uint64_t job_id() const override { return id_; }

  StoredFeed begin_epoch() override {
    JobRow job;
    database_.transact([&] {
      job = read_job(database_, id_);
      ++job.epoch;
      write_job(database_, job);
    });
    epoch_ = job.epoch;
    return {job.epoch, job.checkpoint, job.sink_notes, job.pause};
  }

  void save_notes(Bytes notes) override {
    update([&](JobRow& job) { job.sink_notes = notes; });
  }

  void save_checkpoint(Bytes checkpoint, Bytes notes) override {
    update([&](JobRow& job) {
      job.checkpoint = checkpoint;
      job.sink_notes = notes;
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
      database_.run("INSERT INTO decisions (job_id, decision) VALUES (?, ?)",
                    {static_cast<std::int64_t>(job.id), text});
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
  std::optional<std::uint64_t> epoch_;
};

class SqliteStore final : public JobStore {
 public:
  explicit SqliteStore(const std::filesystem::path& path) : file_{path}, database_{file_.path()} {
    // A file that we refuse must stay as it is, and so must its log.
    database_.merge_log_on_close(!file_.has_log());
    database_.run("PRAGMA synchronous = FULL");
    check_integrity();
    migrate(database_, store_migrations(), [&] { static_cast<void>(jobs()); });
    database_.merge_log_on_close(true);
    database_.run("PRAGMA journal_mode = WAL");  // One fsync for each commit.
  }

  std::vector<Job> jobs() override {
    std::vector<Job> result;
    for (const JobRow& row : read_jobs(database_)) {
      Job job{.id = row.id,
              .definition = {row.identity, row.description},
              .checkpoint = row.checkpoint,
              .pause_message = row.pause_message,
              .decisions = decisions(row.id)};
      parse_option_list(row.options, job.definition.options);
      result.push_back(std::move(job));
    }
    return result;
  }

  std::uint64_t define(const JobDefinition& definition) override {
    JobRow job{.id = random_job_id(), .identity = definition.identity};
    database_.transact([&] {
      const std::vector<JobRow> rows = read_jobs(database_);
      const auto found = std::ranges::find(rows, definition.identity, &JobRow::identity);
      if (found != rows.end()) job = *found;
      job.description = definition.description;
      job.options = to_text(definition.options);
      write_job(database_, job);
    });
    return job.id;
  }

  std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) override {
    return std::make_unique<SqliteFeedStore>(database_, read_job(database_, job_id).id);
  }

 private:
  void check_integrity() {
    std::string finding = database_.run("PRAGMA integrity_check(1)").at(0).at(0);
    std::ranges::replace(finding, '\n', ' ');
    if (finding != "ok") throw_corrupt(file_.path(), finding);
  }

  std::vector<std::string> decisions(std::uint64_t job_id) {
    std::vector<std::string> texts;
    for (Database::Row& row :
         database_.run("SELECT decision FROM decisions WHERE job_id = ? ORDER BY number",
                       {static_cast<std::int64_t>(job_id)})) {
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
