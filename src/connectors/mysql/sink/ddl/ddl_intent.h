#pragma once

#include <functional>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

// DDL commits by itself, so it cannot share a transaction with the checkpoint. It runs once all
// the same:
//
//   1. All earlier rows are committed first, so a later run comes to the same statement again.
//   2. Before it runs, `tailrace.ddl` gets its place in the log, and a digest of its tables.
//   3. A run that finds that place there, and other tables, knows that it has run.
//   4. If they are the same, it runs again. If that changes nothing either, as a swap of two tables
//      with one definition does, it may have run twice, and the caller is told.
//
// An ALTER outlives its client. So all of this happens under a named lock, which the session that
// runs it keeps until it has ended.
namespace tailrace::mysql {

// The lock for one job's DDL, on the connection that runs it.
class DdlLock {
 public:
  // Waits for an earlier run's statement. Throws TransientError if `epoch` is not the job's.
  DdlLock(Connection& connection, std::uint64_t job_id, std::uint64_t epoch);
  ~DdlLock();
  DdlLock(const DdlLock&) = delete;
  DdlLock& operator=(const DdlLock&) = delete;

 private:
  Connection& connection_;
  std::string name_;
};

// One statement, under a DdlLock.
class DdlIntent {
 public:
  // `tables` are the target's names for all that it may change.
  DdlIntent(Connection& connection, std::uint64_t job_id, const std::string& place,
            std::vector<TableName> tables);

  // Calls `run` unless an earlier run has done so. If it throws SqlError, nothing was changed.
  void run_once(const std::function<void()>& run, bool is_harmless_twice);

  [[nodiscard]] bool has_run() const { return has_run_; }
  // It may have run twice. A later run that comes to this statement knows that too.
  [[nodiscard]] bool has_given_up_rows() const { return has_given_up_rows_; }

 private:
  [[nodiscard]] std::string digest_tables();
  void store();

  Connection& connection_;
  std::uint64_t job_id_;
  std::string place_;
  std::vector<TableName> tables_;
  std::string before_;
  bool may_have_run_ = false;
  bool has_run_ = false;
  bool has_given_up_rows_ = false;
};

}  // namespace tailrace::mysql
