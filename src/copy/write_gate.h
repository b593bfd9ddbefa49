#pragma once

#include "copy/admin_lock.h"
#include "copy/copy_options.h"
#include "copy/copy_store.h"
#include "copy/verify/sides.h"
#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// Stops the application's writes and lets them go again, by the operator's hooks. No stop cuts a
// call short. Calls throw Error.
class WriteGate {
 public:
  // `options` outlives it.
  explicit WriteGate(const CopyOptions& options) : options_{options} {}
  WriteGate(const WriteGate&) = delete;
  WriteGate& operator=(const WriteGate&) = delete;
  ~WriteGate() { leave(); }

  // Refuses at the start what would fail or mislead at the cutover.
  void check(Sides& sides);
  // Refuses a cutover from a server that has stopped being the application's since then. Later
  // calls act on the source of these `sides`.
  void check_again(Sides& sides);

  // What to store before `lock`, so that a later run can give the source back.
  [[nodiscard]] CopyStore::Stage stage_for_locking();
  void lock(Deadline deadline);
  // Waits until the source, if it is a replica, has applied all that its primary has logged.
  void await_primary(mysql::Connection& source, CoordinateMode mode, Deadline deadline);
  // Whether this user may list the prepared XA transactions, as of `check`.
  [[nodiscard]] bool sees_prepared() const { return sees_prepared_; }
  // Sees only the transactions that this user may list. Other tenants go on preparing theirs, so
  // with predicates it only waits for those that are prepared now.
  void require_no_prepared(Deadline deadline);
  // With writes stopped: throws if `read-only` has been undone, or if replication may have kept a
  // change from the source's binlog.
  void check_last(Sides& sides);
  void unlock();
  // Outlasts a short outage of the server.
  void give_back(CopyStore::Stage stage);
  // As `give_back`, but without the hook.
  void undo_read_only(CopyStore::Stage stage);
  // Ends that part of a lock which cannot outlast this process. Does not throw.
  void leave();

 private:
  [[nodiscard]] const mysql::ServerAddress& primary_address() const;
  [[nodiscard]] mysql::Connection& primary();
  [[nodiscard]] std::string read_only_variable();
  void check_replication(Sides& sides);
  void check_hidden_replication(mysql::Connection& source, const Fix& name_primary) const;
  void check_read_only(Sides& sides);

  const CopyOptions& options_;
  const mysql::ServerAddress* source_ = nullptr;  // One of those in `options_`.
  std::string server_;                            // That source, as mysql::server_of names it.
  std::optional<std::string> unlogged_at_;        // As mysql::require_relay gave it for that.
  std::unique_ptr<mysql::Connection> primary_;
  std::optional<AdminLock> admin_lock_;
  bool is_replica_ = false;
  bool sees_prepared_ = false;
  bool has_primarys_files_ = false;  // The replica counts its progress in the primary's files.
};

// A replica counts a change that it filters out as applied, so it would seem to have caught up.
// Throws Error if a change to the copied tables may not get from `primary`, which is that of
// `options`, into the binlog of the source of `sides`.
void require_unfiltered(const CopyOptions& options, Sides& sides, mysql::Connection& primary);

inline constexpr Duration cutover_look_period = std::chrono::milliseconds{10};

[[noreturn]] void throw_prepared();
[[nodiscard]] UsageError no_lock(const CopyOptions& options);

}  // namespace tailrace::migrate
