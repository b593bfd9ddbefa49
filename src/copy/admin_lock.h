#pragma once

#include "connectors/mysql/client/connection.h"

namespace tailrace::migrate {

// MariaDB's global read lock, which stops the admins whom `read_only` lets through. The lock does
// not stop reads, or wait for them. It belongs to a session, so it ends with this object or the
// process.
class AdminLock {
 public:
  // Waits up to `patience` for writes that are running. If this process falls silent for `lease`,
  // as when its machine dies, the server ends the lock. Throws Error.
  AdminLock(const mysql::ServerAddress& server, std::chrono::seconds patience,
            std::chrono::seconds lease);

  // Throws Error if its session has ended.
  void require_held();
  // For the end of a cutover that stands: fails the writes that wait for the lock, as far as this
  // user may, and says what admins can do from now on. Does not throw.
  void prepare_to_leave();

 private:
  void cancel_waiting_writes();

  mysql::Connection session_;
};

}  // namespace tailrace::migrate
