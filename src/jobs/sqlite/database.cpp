#include "jobs/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/io/file.h"

namespace tailrace::sqlite {
namespace {

constexpr int busy_wait_ms = 2000;

// SQLite takes a null pointer for NULL.
const char* never_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int bind_parameter(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<std::uint64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, static_cast<std::int64_t>(*number));
  }
  if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    return sqlite3_bind_text64(statement, index, never_null(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<Database::Blob>(parameter).bytes;
  return sqlite3_bind_blob64(statement, index, never_null(bytes), bytes.size(), SQLITE_STATIC);
}

Database::Row read_row(sqlite3_stmt* statement) {
  Database::Row row;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    row.emplace_back(bytes, bytes + sqlite3_column_bytes(statement, column));
  }
  return row;
}

}  // namespace

void throw_corrupt(const std::filesystem::path& path, std::string_view finding) {
  throw Error{fmt::format("the store {} is corrupt: {}", path.string(), finding),
              Fix{"restore it from a copy; or move it away, with its -wal file if there is one, "
                  "and start the feed anew into an empty destination"}};
}

Database::Database(std::filesystem::path path)
    : path_{std::move(path)}, handle_{nullptr, sqlite3_close} {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &handle, SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(handle);
  check(result);
  check(sqlite3_busy_timeout(handle, busy_wait_ms));
}

void Database::run_script(const std::string& sql) {
  const std::lock_guard lock{mutex_};
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::vector<Database::Row> Database::run(std::string_view sql,
                                         std::initializer_list<Parameter> parameters) {
  const std::lock_guard lock{mutex_};
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner{statement, sqlite3_finalize};
  int index = 0;
  for (const Parameter& parameter : parameters)
    check(bind_parameter(statement, ++index, parameter));

  std::vector<Row> rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) rows.push_back(read_row(statement));
  if (result != SQLITE_DONE) check(result);
  return rows;
}

void Database::transact(const std::function<void()>& work) {
  const std::lock_guard lock{mutex_};
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // This fails only where SQLite has rolled back by itself.
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::merge_log_on_close(bool merge) {
  check(sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, merge ? 0 : 1, nullptr));
}

void Database::check(int result) const {
  if (result == SQLITE_OK) return;
  const char* finding = sqlite3_errmsg(handle_.get());
  const std::string cause = fmt::format("cannot use the store {}: {}", path_.string(), finding);
  switch (result) {
    case SQLITE_ERROR:  // Our statements are fixed, so it is the tables that are wrong.
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: throw_corrupt(path_, finding);
    case SQLITE_FULL:
    case SQLITE_IOERR: throw TransientError{cause, Fix{"check that its disk works and has room"}};
    case SQLITE_BUSY: throw TransientError{cause, Fix{"close the other program that writes to it"}};
    case SQLITE_READONLY:
      throw Error{cause, Fix{"let this user write to the file and to its folder"}};
    case SQLITE_CANTOPEN:
      errno = sqlite3_system_errno(handle_.get());
      throw_errno("open the store " + path_.string());
    default: throw Error{cause};
  }
}

}  // namespace tailrace::sqlite
