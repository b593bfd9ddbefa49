#include "copy/write_gate.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/workers/retry.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/failover_source.h"
#include "connectors/mysql/source/relay.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/copy_watch.h"

namespace tailrace::migrate {
namespace {

constexpr Duration unlock_patience = std::chrono::minutes{1};

double seconds_until(Deadline deadline) {
  return std::max(std::chrono::duration<double>{deadline - Steady::now()}.count(), 0.001);
}

// MariaDB 12's read_only is a word, such as NO_LOCK, which would count as the number 0.
bool is_off(mysql::Connection& server, const std::string& variable) {
  const std::string value = server.value("SELECT @@GLOBAL." + variable);
  return value == "0" || value == "OFF";
}

bool may_list_prepared(mysql::Connection& server) try {
  server.execute("XA RECOVER");
  return true;
} catch (const mysql::SqlError&) {
  return false;
}

}  // namespace

UsageError no_lock(const CopyOptions& options) {
  return UsageError{
      "there is no cutover without --lock, as nothing would stop the writes",
      Fix{fmt::format(
          "give --lock {}a command or a URL that stops them; once you have stopped them yourself, "
          "--lock none",
          options.move.target.is_shared() || options.move.sharding ? "" : "read-only, or ")}};
}

const mysql::ServerAddress& WriteGate::primary_address() const {
  return options_.primary ? *options_.primary : *source_;
}

mysql::Connection& WriteGate::primary() {
  if (!primary_ || !primary_->is_usable() || !primary_->is_quiet()) {
    const mysql::ServerAddress& address = primary_address();
    primary_ = std::make_unique<mysql::Connection>(address, address.timeout + options_.max_pause,
                                                   std::stop_token{});
  }
  return *primary_;
}

std::string WriteGate::read_only_variable() {
  return primary().is_mariadb() ? "read_only" : "super_read_only";
}

void WriteGate::check(Sides& sides) {
  check_replication(sides);
  if (options_.lock.is_read_only()) check_read_only(sides);
  sees_prepared_ = may_list_prepared(primary());
  if (!options_.lock.is_given()) {
    log::warn("{}", describe(no_lock(options_)));
  } else if (options_.lock.is_callable() && !options_.give_back.is_given()) {
    log::warn("without --give-back, writes stay stopped after a cutover that fails");
  }
}

void WriteGate::check_again(Sides& sides) {
  if (options_.move.sources.size() > 1 && !mysql::takes_writes(sides.source())) {
    throw Error{
        sides.source().name() + " is read-only, so the application may write to another host",
        Fix{"promote it; if another has been promoted, run this again, which moves there; "
            "if you have stopped the writes yourself, give it alone as SOURCE"}};
  }
  primary_.reset();  // Its name may lead elsewhere by now.
  check_replication(sides);
}

void WriteGate::check_replication(Sides& sides) {
  mysql::Connection& source = sides.source();
  source_ = &sides.source_address();
  const std::string server = mysql::server_of(source);
  if (server != server_) unlogged_at_.reset();
  server_ = server;
  unlogged_at_ = mysql::require_relay(source, unlogged_at_);
  is_replica_ = mysql::server_of(primary()) != server;
  if (is_replica_ && !options_.primary) {
    throw Error{source.name() + " now leads to another server than the one that is being read",
                Fix{"run this again; a load balancer will not do as SOURCE"}};
  }
  if (is_replica_) require_unfiltered(options_, sides, primary());
  const Fix name_primary{
      options_.move.sources.size() > 1
          ? "promote one of the hosts, and run RESET REPLICA ALL there; or give one host and "
            "--primary"
          : "give --primary URL, the server that the application writes to; if that "
            "is this one, give its own URL"};
  std::vector<std::map<std::string, std::string>> channels;
  try {
    channels = replica_status(source);
  } catch (const mysql::SqlError&) {  // MariaDB does not tell a mere reader.
    return check_hidden_replication(source, name_primary);
  }
  if (!options_.primary && !channels.empty()) {
    throw Error{source.name() + " is a replica, so a cutover must wait for it to catch up",
                name_primary};
  }
  has_primarys_files_ =
      is_replica_ && channels.size() == 1 &&
      channels[0]["Source_Server_Id"] == primary().value("SELECT @@GLOBAL.server_id");
  if (!is_replica_ || has_primarys_files_ || source.is_mariadb() ||
      primary().value("SELECT @@GLOBAL.gtid_mode") == "ON")
    return;
  throw Error{
      fmt::format("{} does not replicate from {} alone and directly, and there are no GTIDs "
                  "to tell when it has caught up",
                  source.name(), primary().name()),
      Fix{"copy from a direct replica, or turn on gtid_mode"}};
}

// Each of these signs but the first outlasts RESET REPLICA ALL, so a promoted replica has them too.
void WriteGate::check_hidden_replication(mysql::Connection& source, const Fix& name_primary) const {
  if (options_.primary || !options_.lock.is_given()) return;
  const bool has_signs =
      !source.is_mariadb() ||
      source.value(
          "SELECT @@GLOBAL.gtid_slave_pos <> '' OR SUM(VARIABLE_VALUE) > 0 FROM "
          "information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME IN ('SLAVES_RUNNING', "
          "'SLAVE_HEARTBEAT_PERIOD')") == "1";
  if (!has_signs) return;
  throw Error{source.name() +
                  " may be a replica, which it hides from this user, and a cutover would lose "
                  "what a replica has not applied yet",
              Fix{fmt::format("GRANT {} ON *.* to this user; or {}",
                              source.is_mariadb() ? "SLAVE MONITOR" : "REPLICATION CLIENT",
                              name_primary.text)}};
}

void WriteGate::check_read_only(Sides& sides) {
  if (mysql::server_of(primary()) == mysql::server_of(sides.target())) {
    throw UsageError{"--lock read-only would lock the target too, as it is the same server",
                     Fix{"give a command or a URL that stops the application's writes"}};
  }
  std::string grants;
  for (const auto& row : primary().query("SHOW GRANTS")) {
    if (const std::size_t on = row[0].find(" ON *.* "); on != std::string::npos)
      grants += row[0].substr(0, on);
  }
  const auto has = [&](const char* privilege) {
    return grants.find(privilege) != std::string::npos;
  };
  if (!has("ALL PRIVILEGES") && !has("SUPER") && !has("SYSTEM_VARIABLES_ADMIN") &&
      !has("READ_ONLY ADMIN")) {
    throw Error{
        "--lock read-only needs a user who may make " + primary().name() + " read-only",
        Fix{fmt::format(
            "GRANT {} ON *.* to it, or give --primary URL with one that has that",
            primary().is_mariadb() ? "READ_ONLY ADMIN, RELOAD" : "SYSTEM_VARIABLES_ADMIN")}};
  }
  if (primary().is_mariadb() && !has("ALL PRIVILEGES") && !has("RELOAD")) {
    throw Error{"--lock read-only needs a user who may also stop the admins of " +
                    primary().name() + ", whom MariaDB's read_only lets through",
                Fix{"GRANT RELOAD ON *.* to it, or give --primary URL with one that has it"}};
  }
}

CopyStore::Stage WriteGate::stage_for_locking() {
  if (!options_.lock.is_read_only()) return CopyStore::Stage::locking;
  if (is_off(primary(), "read_only")) return CopyStore::Stage::locking_read_only;
  return is_off(primary(), read_only_variable()) ? CopyStore::Stage::locking_admins
                                                 : CopyStore::Stage::locking;
}

// Setting the variable waits for the commits in flight.
void WriteGate::lock(Deadline deadline) {
  if (!options_.lock.is_read_only()) return options_.lock.run("--lock", "lock", deadline);
  const auto patience = [&] {
    return std::chrono::seconds{std::max(1, static_cast<int>(seconds_until(deadline)))};
  };
  primary().execute(fmt::format("SET lock_wait_timeout = {}", patience().count()));
  // On MariaDB 12, ON would take the place of a stricter value.
  if (!primary().is_mariadb() || is_off(primary(), "read_only"))
    primary().execute("SET GLOBAL " + read_only_variable() + " = ON");
  if (!primary().is_mariadb()) return;
  admin_lock_.emplace(
      primary_address(), patience(),
      std::chrono::ceil<std::chrono::seconds>(options_.max_pause + 2 * unlock_patience));
}

// A restart of the server undoes a lock, and so may an admin or a failover manager.
void WriteGate::check_last(Sides& sides) {
  check_replication(sides);
  if (!options_.lock.is_read_only()) return;
  if (admin_lock_) admin_lock_->require_held();
  if (!is_off(primary(), read_only_variable())) return;
  throw Error{primary().name() + " has stopped being read-only during the cutover",
              Fix{"see that nothing else sets " + read_only_variable() + " there"}};
}

void WriteGate::await_primary(mysql::Connection& source, CoordinateMode mode, Deadline deadline) {
  if (!is_replica_) return;
  std::string wait;
  if (mode == CoordinateMode::file && has_primarys_files_) {
    const FileCoordinate end = mysql::log_end(primary());
    const bool has_new_name = !source.is_mariadb() && source.version() >= 80026;
    wait = fmt::format("{}_POS_WAIT({}, {}, {:.0f}) >= 0", has_new_name ? "SOURCE" : "MASTER",
                       mysql::quote_text(end.file), end.offset, seconds_until(deadline) + 0.5);
  } else {
    const bool is_mariadb = source.is_mariadb();
    const std::string gtids = primary().value(is_mariadb ? "SELECT @@GLOBAL.gtid_binlog_pos"
                                                         : "SELECT @@GLOBAL.gtid_executed");
    wait = fmt::format("{}({}, {:.3f}) = 0",
                       is_mariadb ? "MASTER_GTID_WAIT" : "WAIT_FOR_EXECUTED_GTID_SET",
                       mysql::quote_text(gtids), seconds_until(deadline));
  }
  if (source.value("SELECT " + wait) == "1") return;
  throw Error{fmt::format("{} has not caught up with {}", source.name(), primary().name()),
              Fix{"see that it replicates from that server, and without lag"}};
}

void throw_prepared() {
  throw Error{"a prepared XA transaction could still commit on the source",
              Fix{"commit it or roll it back; XA RECOVER lists it"}};
}

// The feed knows only of the XA transactions that were prepared since the copy began.
void WriteGate::require_no_prepared(Deadline deadline) {
  if (!sees_prepared_) return;
  for (mysql::Rows open = primary().query("XA RECOVER"); !open.empty();) {
    if (!options_.move.target.is_shared() || Steady::now() >= deadline) throw_prepared();
    sleep_for(cutover_look_period, {});
    const mysql::Rows now = primary().query("XA RECOVER");
    std::erase_if(open, [&](const auto& xid) { return std::ranges::count(now, xid) == 0; });
  }
}

void WriteGate::unlock() {
  options_.unlock.run("--unlock", "succeeded", Steady::now() + unlock_patience);
}

void WriteGate::leave() {
  if (admin_lock_) admin_lock_->prepare_to_leave();
  admin_lock_.reset();
}

void WriteGate::undo_read_only(CopyStore::Stage stage) {
  admin_lock_.reset();
  const Deadline deadline = Steady::now() + unlock_patience;
  // Turning off read_only turns off super_read_only too.
  for (Backoff backoff{first_retry_wait, longest_retry_wait}; stage != CopyStore::Stage::locking;) {
    try {
      return primary().execute(stage == CopyStore::Stage::locking_admins
                                   ? "SET GLOBAL super_read_only = OFF"
                                   : "SET GLOBAL read_only = OFF");
    } catch (const TransientError& error) {
      if (Steady::now() > deadline) throw;
      sleep_for(announce_retry(error, backoff), {});
    }
  }
}

void WriteGate::give_back(CopyStore::Stage stage) try {
  undo_read_only(stage);
  options_.give_back.run("--give-back", "failed", Steady::now() + unlock_patience);
  if (stage != CopyStore::Stage::locking || options_.lock.is_read_only() ||
      options_.give_back.is_given()) {
    log::info("the source has been given back");
  } else {
    log::warn("writes may still be stopped, as there is no --give-back to let them go on");
  }
} catch (const Error& error) {
  throw Error{std::string{"the cutover failed, and writes are still stopped: "} + error.what(),
              Fix{"let them go by hand, or run this again, which tries that first"}};
}

}  // namespace tailrace::migrate
