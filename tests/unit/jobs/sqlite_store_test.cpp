#include "jobs/sqlite/sqlite_store.h"

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "feed/sink_type.h"
#include "jobs/served/job_record.h"
#include "jobs/sqlite/migrations.h"
#include "refusal.h"
#include "store_contract.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;
using sqlite::Database;
using testing::AllOf;
using testing::HasSubstr;

std::string read(const fs::path& path) {
  return (std::ostringstream{} << std::ifstream{path, std::ios::binary}.rdbuf()).str();
}

void write(const fs::path& path, std::string_view bytes) {
  std::ofstream{path, std::ios::binary} << bytes;
}

class SqliteHome : public StoreHome {
 public:
  SqliteHome() {
    std::string folder = testing::TempDir() + "store-XXXXXX";
    path = fs::canonical(::mkdtemp(folder.data())) / "tailrace.db";
  }
  ~SqliteHome() override { fs::remove_all(path.parent_path()); }

  std::unique_ptr<JobStore> open() override { return open_sqlite_store(path); }

  fs::path path;
};

INSTANTIATE_TEST_SUITE_P(Sqlite, StoreContract,
                         testing::Values([] { return std::make_unique<SqliteHome>(); }));

class SqliteStore : public testing::Test, protected SqliteHome {
 protected:
  static std::unique_ptr<FeedStore> save(JobStore& store, Bytes checkpoint) {
    auto feed = store.feed_store(store.define({"job"}));
    static_cast<void>(feed->begin_epoch());
    feed->save_checkpoint({std::string{checkpoint}}, "the notes");
    return feed;
  }

  void save_and_die(Bytes checkpoint) {
    const auto store = open();
    save(*store, checkpoint);
    std::raise(SIGKILL);
  }

  void load_version_2() {
    write(path, "");
    Database{path}.run_script(read(JOBS_TEST_DIR "/store_version_2.sql"));
  }

  // The message, once it is known that the file has not changed.
  std::string refusal_to_open() {
    const std::string before = read(path);
    std::string message = refusal<Error>([&] { return open(); });
    EXPECT_TRUE(read(path) == before);
    EXPECT_THAT(message, HasSubstr(path.string()));
    return message;
  }

  void expect_corrupt() {
    EXPECT_THAT(refusal_to_open(), AllOf(HasSubstr("is corrupt"), HasSubstr("empty destination")));
  }

  [[nodiscard]] fs::path log() const { return path.string() + "-wal"; }
};

TEST_F(SqliteStore, IsPrivateAndOneFileOnceClosed) {
  auto store = open();
  save(*store, "here");
  for (const fs::path& file : {path, log()}) {
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
  store.reset();
  EXPECT_EQ(std::distance(fs::directory_iterator{path.parent_path()}, {}), 1);
}

TEST_F(SqliteStore, HasOneUserAtATime) {
  auto store = open();
  // The lock is on the file, not on its name.
  const fs::path link = path.parent_path() / "link";
  fs::create_hard_link(path, link);
  EXPECT_THAT(refusal<Error>([&] { return open_sqlite_store(link); }), HasSubstr("link is in use"));
  EXPECT_THAT(refusal_to_open(), HasSubstr("is in use"));
  store.reset();
  EXPECT_NO_THROW(open());
}

TEST_F(SqliteStore, NamesAPathThatCannotBeAStore) {
  for (const fs::path& bad : {path / "missing" / "x.db", path.parent_path()}) {
    EXPECT_THAT(refusal<Error>([&] { return open_sqlite_store(bad); }),
                HasSubstr("cannot open " + path.parent_path().string()));
  }
}

TEST_F(SqliteStore, KeepsAWriteThroughKill9) {
  EXPECT_EXIT(save_and_die("last words"), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(open()->jobs().at(0).checkpoint.record, "last words");
}

TEST_F(SqliteStore, StartsAnewDespiteWhatACrashLeftBehind) {
  EXPECT_EXIT(save_and_die("old"), testing::KilledBySignal(SIGKILL), "");
  fs::remove(path);
  write(path.string() + "-new", "half a store");
  ASSERT_GT(fs::file_size(log()), 0U);
  EXPECT_TRUE(open()->jobs().empty());
}

TEST_F(SqliteStore, AFullDiskIsTransient) {
  const auto store = open();
  const auto feed = save(*store, "before");
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{fs::file_size(log()) + 100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &full);
  EXPECT_THROW(feed->save_checkpoint({"lost"}, "lost"), TransientError);
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(store->jobs().at(0).checkpoint.record, "before");
  feed->save_checkpoint({"after"}, "");
  EXPECT_EQ(store->jobs().at(0).checkpoint.record, "after");
}

TEST_F(SqliteStore, RefusesOtherFiles) {
  write(path, "not a database");
  expect_corrupt();

  write(path, "");
  Database{path}.run("CREATE TABLE recipes (name)");
  EXPECT_THAT(refusal_to_open(), HasSubstr("another program's SQLite database"));
}

TEST_F(SqliteStore, RefusesAFileCutOffAnywhere) {
  save(*open(), "here");
  const std::string whole = read(path);
  for (std::size_t size = 0; size < whole.size(); size += 256) {
    SCOPED_TRACE(size);
    write(path, whole.substr(0, size));
    expect_corrupt();
  }
}

TEST_F(SqliteStore, NoticesDamageInsideAValue) {
  save(*open(), "binlog.000042:1234");
  const std::string whole = read(path);
  for (const char* value : {"binlog.000042:1234", "the notes", "sink_notes"}) {
    SCOPED_TRACE(value);
    std::string damaged = whole;
    damaged.at(damaged.rfind(value)) ^= 1;
    write(path, damaged);
    expect_corrupt();
  }
}

TEST_F(SqliteStore, LeavesTheLogOfARefusedStoreAlone) {
  save(*open(), "here");
  {
    Database database{path};
    database.merge_log_on_close(false);
    database.run("UPDATE jobs SET epoch = epoch - 1");
  }
  const std::string before = read(log());
  ASSERT_FALSE(before.empty());
  expect_corrupt();
  EXPECT_TRUE(read(log()) == before);
}

TEST_F(SqliteStore, OpensARunsJobOfVersion2) {
  load_version_2();
  const auto store = open();
  const Job job = store->jobs().at(0);
  EXPECT_EQ(job.id, 4611686018427387905U);
  EXPECT_EQ(job.definition.options, (OptionList{{"resolved", "10s"}, {"updated", std::nullopt}}));
  EXPECT_EQ(job.pause_message, "shop.dogs was truncated");
  EXPECT_THAT(job.decisions, testing::ElementsAre("skipped a TRUNCATE"));

  const StoredFeed feed = store->feed_store(store->define(job.definition))->begin_epoch();
  EXPECT_EQ(feed.epoch, 4U);
  EXPECT_EQ(feed.checkpoint.record + "," + feed.sink_notes + "," + feed.pause,
            "checkpoint,notes,pause");
}

TEST_F(SqliteStore, OpensAServersJobOfVersion2) {
  load_version_2();

  const auto store = open();
  EXPECT_EQ(store->connections().at("lake"), "nodelocal://1/lake");
  const auto record = served::JobRecord::parse(store->job(7).definition.served);
  EXPECT_EQ(record.status, JobStatus::paused);
  EXPECT_EQ(record.reason + "," + record.tables + "," + record.sink_uri,
            "lunch,shop.dogs,external://lake");
  EXPECT_EQ(to_text(record.modified), "2024-01-02T16:00:00.5Z");
}

TEST_F(SqliteStore, OpensVersion3) {
  load_version_2();

  Database{path}.run_script(read(JOBS_TEST_DIR "/store_version_3.sql"));
  const std::string sink = parse_sink_address("webhook-https://h/hunter").identity;
  EXPECT_EQ(open()->job(8).definition.identity, "shop.dogs INTO " + sink);
}

TEST_F(SqliteStore, AWebhooksPathLeavesAnOlderStoreAndItsJobIsStillFound) {
  const std::string start = "CREATE CHANGEFEED FOR TABLE shop.dogs INTO 'webhook-https://h/";
  const std::uint64_t id =
      open()->define({.identity = "shop.dogs INTO webhook://h:443/a%20b/hunter",
                      .description = start + "a%20b/hunter?t=redacted' WITH diff"});
  Database{path}.run_script("DROP TABLE checkpoint_parts; PRAGMA user_version = 2");
  const auto store = open();
  EXPECT_THAT(read(path) + read(log()), testing::Not(HasSubstr("hunter")));
  EXPECT_EQ(store->job(id).definition.description, start + "redacted?t=redacted' WITH diff");
  const std::string sink = parse_sink_address("webhook-https://h/a b/hunter").identity;
  EXPECT_EQ(store->define({.identity = "shop.dogs INTO " + sink}), id);
}

TEST(JobRecord, DoesNotShowTheWebhookPathOfAnOlderStore) {
  const served::JobRecord old{.sink_uri = "webhook-https://h/hunter",
                              .shown_sink_uri = "webhook-https://h/hunter"};
  const auto record = served::JobRecord::parse(old.bytes());
  EXPECT_EQ(record.shown_sink_uri, "webhook-https://h/redacted");
  EXPECT_EQ(record.sink_uri, old.sink_uri);
}

TEST_F(SqliteStore, RefusesAChangedConnection) {
  open()->put_connection("lake", "nodelocal://1/lake");
  Database{path}.run("UPDATE connections SET uri = 'nodelocal://1/lame'");
  expect_corrupt();
}

class Migration : public SqliteStore {
 protected:
  void migrate_with(
      std::initializer_list<std::string_view> added, const std::function<void()>& verify = [] {}) {
    std::vector steps(sqlite::store_migrations().begin(), sqlite::store_migrations().end());
    steps.insert(steps.end(), added);
    Database database{path};
    sqlite::migrate(database, steps, verify);
  }

  static constexpr std::string_view add_column = "ALTER TABLE jobs ADD runs DEFAULT 10";
  static constexpr std::string_view fill_column = "UPDATE jobs SET runs = runs + epoch";
};

TEST_F(Migration, RunsEachMissingStepOnceAndInOrder) {
  load_version_2();
  migrate_with({add_column, fill_column});
  migrate_with({add_column, fill_column});
  EXPECT_EQ(Database{path}.run("SELECT runs FROM jobs").at(0).at(0), "13");
}

TEST_F(Migration, AFailureLeavesTheStoreAsItWas) {
  load_version_2();
  const std::string before = read(path);
  EXPECT_THROW(migrate_with({add_column, fill_column, "UPDATE jobs SET id = NULL"}), Error);
  EXPECT_THROW(migrate_with({add_column}, [] { throw Error{"does not verify"}; }), Error);
  EXPECT_TRUE(read(path) == before);
}

TEST_F(Migration, ANewerStoreIsRefused) {
  load_version_2();
  migrate_with({add_column});
  EXPECT_THAT(refusal_to_open(), HasSubstr("use the newer tailrace"));
}

}  // namespace
}  // namespace tailrace
