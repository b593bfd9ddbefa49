#include "compat/mirror/record_matcher.h"

#include <sqlite3.h>

#include "compat/mirror/mirror_pair.h"

namespace tailrace::migrate {

RecordMatcher::RecordMatcher(const std::stop_token& stop)
    : database_{nullptr, sqlite3_close},
      add_original_{nullptr, sqlite3_finalize},
      add_copy_{nullptr, sqlite3_finalize} {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open("", &opened);
  database_.reset(opened);
  if (result != SQLITE_OK) fail();
  constexpr int steps_per_look = 100'000;
  const auto is_stopped = [](void* token) -> int {
    return static_cast<const std::stop_token*>(token)->stop_requested() ? 1 : 0;
  };
  sqlite3_progress_handler(opened, steps_per_look, is_stopped, const_cast<std::stop_token*>(&stop));
  for (const char* sql :
       {"PRAGMA journal_mode = OFF", "PRAGMA cache_size = -32000",
        "CREATE TABLE unsorted (content INT, key INT, part INT, place INT, time INT)",
        "CREATE TABLE copies AS SELECT * FROM unsorted", "BEGIN"}) {
    query(sql);
  }
  add_original_ = prepare("INSERT INTO unsorted VALUES (?, ?, ?, ?, ?)");
  add_copy_ = prepare("INSERT INTO copies VALUES (?, ?, ?, ?, ?)");
}

RecordMatcher::Statement RecordMatcher::prepare(const std::string& sql) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
  return {prepared, sqlite3_finalize};
}

void RecordMatcher::add(sqlite3_stmt& insert, const kafka::Record& record) {
  const auto key = static_cast<std::int64_t>(record.key ? std::hash<Bytes>{}(*record.key) : 0);
  int index = 0;
  for (const std::int64_t value : {content_hash(record), key, std::int64_t{record.partition.number},
                                   record.offset, record.timestamp_ms}) {
    sqlite3_bind_int64(&insert, ++index, value);
  }
  if (sqlite3_step(&insert) != SQLITE_DONE) fail();
  sqlite3_reset(&insert);
}

void RecordMatcher::sort() {
  query("CREATE TABLE originals AS SELECT * FROM unsorted ORDER BY content");
  query("DELETE FROM unsorted");
  query("CREATE INDEX by_content ON copies (content, time, part, place)");
}

std::vector<RecordMatcher::Row> RecordMatcher::query(const std::string& sql) {
  const Statement statement = prepare(sql);
  std::vector<Row> rows;
  int result = 0;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
      const bool is_null = sqlite3_column_type(statement.get(), i) == SQLITE_NULL;
      row.push_back(is_null ? -1 : sqlite3_column_int64(statement.get(), i));
    }
  }
  if (result != SQLITE_DONE) fail();
  return rows;
}

void RecordMatcher::fail() const {
  if (sqlite3_errcode(database_.get()) == SQLITE_INTERRUPT) throw Stopped{};
  throw Error{std::string{"cannot keep the records' hashes: "} + sqlite3_errmsg(database_.get()),
              Fix{"make room for about 200 bytes a record in $TMPDIR, or else in /var/tmp"}};
}

}  // namespace tailrace::migrate
