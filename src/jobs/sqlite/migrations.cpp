#include "jobs/sqlite/migrations.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::sqlite {
namespace {

// A released step never changes: add another at the end. docs/store.md describes the result.
constexpr std::string_view migrations[] = {
    R"(
CREATE TABLE jobs (
  number        INTEGER PRIMARY KEY,
  id            INTEGER NOT NULL UNIQUE,
  identity      TEXT NOT NULL UNIQUE,
  description   TEXT NOT NULL,
  options       TEXT NOT NULL,
  epoch         INTEGER NOT NULL,
  checkpoint    BLOB NOT NULL,
  sink_notes    BLOB NOT NULL,
  pause         BLOB NOT NULL,
  pause_message TEXT NOT NULL,
  checksum      INTEGER NOT NULL,
  served        BLOB NOT NULL DEFAULT X''
);
CREATE TABLE decisions (
  number     INTEGER PRIMARY KEY,
  job_id     INTEGER NOT NULL REFERENCES jobs (id),
  decided_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  decision   TEXT NOT NULL
);
CREATE TABLE connections (
  name     TEXT NOT NULL PRIMARY KEY,
  uri      TEXT NOT NULL,
  checksum INTEGER NOT NULL
);)",
    "-- The same tables. Opening the store takes webhooks' paths out of its jobs.\n",
    R"(
CREATE TABLE checkpoint_parts (
  job_id  INTEGER NOT NULL REFERENCES jobs (id),
  digest  TEXT NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (job_id, digest)
);)",
};

std::size_t read_version(Database& database) {
  const auto version = parse_number<std::size_t>(database.run("PRAGMA user_version").at(0).at(0));
  if (!version) throw_corrupt(database.path(), "its format version is negative");
  return *version;
}

}  // namespace

Migrations store_migrations() { return migrations; }

void migrate(Database& database, Migrations steps, const std::function<void()>& verify) {
  database.transact([&] {
    const std::size_t version = read_version(database);
    const std::size_t latest = steps.size() + first_store_version - 1;
    if (version != 0 && version < first_store_version) {
      throw_corrupt(database.path(), "no release has its format version");
    }
    if (version > latest) {
      throw Error{fmt::format("the store {} has format version {}, and this tailrace knows only "
                              "versions up to {}",
                              database.path().string(), version, latest),
                  Fix{"use the newer tailrace that wrote it"}};
    }
    for (std::size_t next = std::max(version + 1, first_store_version); next <= latest; ++next) {
      database.run_script(
          fmt::format("{};\nPRAGMA user_version = {}", steps[next - first_store_version], next));
    }
    verify();
  });
}

}  // namespace tailrace::sqlite
