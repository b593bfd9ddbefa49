#include "copy/admin_lock.h"

#include <fmt/core.h>

#include <set>

#include "base/log.h"

namespace tailrace::migrate {

AdminLock::AdminLock(const mysql::ServerAddress& server, std::chrono::seconds patience,
                     std::chrono::seconds lease)
    : session_{server, server.timeout + patience, {}} {
  session_.execute(fmt::format("SET lock_wait_timeout = {}, wait_timeout = {}", patience.count(),
                               lease.count()));
  session_.execute("FLUSH TABLES WITH READ LOCK");
}

void AdminLock::require_held() try {
  session_.execute("DO 0");
} catch (const TransientError& error) {
  throw Error{std::string{"the lock that stops admins has ended early: "} + error.what(),
              Fix{"see that nothing kills idle sessions on that server"}};
}

void AdminLock::prepare_to_leave() {
  try {
    cancel_waiting_writes();
  } catch (const Error& error) {
    log::warn("writes that wait for the lock could not be cancelled: {}", error.what());
  }
  log::warn(
      "the lock that stops admins on {} ends now. The server stays read-only, but users with "
      "READ_ONLY ADMIN, which GRANT ALL includes, can write there again, and nothing copies that",
      session_.name());
}

// Once the lock ends, the waiting writes would succeed, on a server that nobody reads any more.
void AdminLock::cancel_waiting_writes() {
  constexpr int most_rounds = 50;
  std::set<std::string> users;
  for (int round = 0; round < most_rounds; ++round) {
    const mysql::Rows waiting = session_.query(
        "SELECT QUERY_ID, USER FROM information_schema.PROCESSLIST WHERE STATE = 'Waiting for "
        "backup lock' AND COMMAND IN ('Query', 'Execute', 'Bulk_execute')");
    if (waiting.empty()) break;
    for (const auto& row : waiting) {
      if (users.insert(row[1]).second)
        log::warn("the user {} still tries to write to {}", row[1], session_.name());
      try {
        session_.execute("KILL QUERY ID " + row[0]);
      } catch (const mysql::SqlError&) {  // It has just ended, or we lack CONNECTION ADMIN.
      }
    }
    sleep_for(std::chrono::milliseconds{2}, {});
  }
}

}  // namespace tailrace::migrate
