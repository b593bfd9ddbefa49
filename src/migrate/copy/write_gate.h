#pragma once

#include "migrate/copy/copy_options.h"
#include "migrate/copy/copy_store.h"
#include "migrate/verify/table_pair.h"

namespace tailrace::migrate {

// Stops the application's writes and lets them go again, by the operator's hooks. No stop cuts a
// call short. Calls throw Error.
class WriteGate {
 public:
  // `options` outlives it.
  explicit WriteGate(const CopyOptions& options) : options_{options} {}

  // Refuses at the start what would fail or mislead at the cutover.
  void check(Sides& sides);
  // Refuses a cutover from a server that has stopped being the application's since then. Later
  // calls act on the source of these `sides`.
  void check_again(Sides& sides);

  // What to store before `lock`, so that a later run can give the source back.
  [[nodiscard]] CopyStore::Stage stage_for_locking();
  void lock(Deadline deadline);
  // Until the source, if it is a replica, has applied all that its primary has logged.
  void await_primary(mysql::Connection& source, CoordinateMode mode, Deadline deadline);
  // Of those that this user may list.
  void require_no_prepared();
  void unlock();
  // Outlasts a short outage of the server.
  void give_back(CopyStore::Stage stage);

 private:
  [[nodiscard]] mysql::Connection& primary();
  [[nodiscard]] std::string read_only_variable();
  void check_replication(Sides& sides);
  void check_read_only(Sides& sides);

  const CopyOptions& options_;
  const mysql::ServerAddress* source_ = nullptr;  // One of those in `options_`.
  std::unique_ptr<mysql::Connection> primary_;
  bool is_replica_ = false;
  bool has_primarys_files_ = false;  // It counts its progress in them.
};

[[noreturn]] void throw_prepared();

}  // namespace tailrace::migrate
