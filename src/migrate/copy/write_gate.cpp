#include "migrate/copy/write_gate.h"

#include <fmt/core.h>

#include "base/child.h"
#include "base/http_client.h"
#include "base/log.h"
#include "base/retry.h"
#include "format/json/value_writer.h"
#include "migrate/copy/copy_watch.h"
#include "source/mysql/describe.h"
#include "source/mysql/failover_source.h"
#include "source/mysql/server_link.h"
#include "source/mysql/sql_text.h"

namespace tailrace::migrate {
namespace {

constexpr Duration unlock_patience = std::chrono::minutes{1};

// `step` tells a hook that serves several which one this is.
void run_hook(const Hook& hook, std::string_view flag, const std::string& step, Deadline deadline) {
  if (hook.text.empty()) return;
  const auto failed = [&](std::string_view how) {
    return Error{fmt::format("the hook of {} {}", flag, how), Fix{"try it by hand"}};
  };
  if (hook.text.starts_with("http://") || hook.text.starts_with("https://")) {
    const std::string body = R"({"Payload":)" + json_quoted(hook.payload) + "}";
    int status = 0;
    try {
      status = HttpClient{{}}
                   .send({.method = "POST",
                          .url = hook.text,
                          .headers = {{"content-type", "application/json"},
                                      {"x-tailrace-cutover", step}},
                          .body = body,
                          .timeout = std::max<Duration>(deadline - Steady::now(), Duration{1}),
                          .wants_body = false})
                   .status;
    } catch (const Error& error) {
      throw failed(std::string{"could not be called: "} + error.what());
    }
    if (status != 200 && status != 204) throw failed(fmt::format("answered {}", status));
    return;
  }
  Child child{hook.text, Child::Errors::shown, "TAILRACE_CUTOVER=" + step};
  for (std::string output;; output.clear()) {
    const std::optional<int> status = child.read_into(output);
    std::fputs(output.c_str(), stderr);
    if (status == 0) return;
    if (status) throw failed(fmt::format("ended with status {}", *status));
    if (Steady::now() >= deadline) throw failed("did not end in time");
  }
}

double seconds_until(Deadline deadline) {
  return std::max(std::chrono::duration<double>{deadline - Steady::now()}.count(), 0.001);
}

}  // namespace

mysql::Connection& WriteGate::primary() {
  if (!primary_ || !primary_->is_usable() || !primary_->is_quiet()) {
    const mysql::ServerAddress& address = options_.primary ? *options_.primary : *source_;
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
  if (options_.lock.text.empty()) {
    log::warn("without --lock, nothing stops the writes: any after the cutover stay on the source");
  } else if (options_.unlock.means_success && options_.give_back.text.empty()) {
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
  check_replication(sides);
}

void WriteGate::check_replication(Sides& sides) {
  mysql::Connection& source = sides.source();
  source_ = &sides.source_address();
  primary_.reset();  // Its name may lead elsewhere by now.
  is_replica_ = mysql::server_of(primary()) != mysql::server_of(source);
  if (is_replica_ && !options_.primary) {
    throw Error{source.name() + " now leads to another server than the one that is being read",
                Fix{"run this again; a load balancer will not do as SOURCE"}};
  }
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
    if (options_.primary || source.value("SELECT @@GLOBAL.read_only + 0") == "0") return;
    return log::warn("{}",
                     describe(Error{source.name() + " is read-only; if it is a replica, a cutover "
                                                    "would lose what it has not applied yet",
                                    name_primary}));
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
    throw Error{"--lock read-only needs a user who may make " + primary().name() + " read-only",
                Fix{"give --primary URL with one that has SYSTEM_VARIABLES_ADMIN, or on MariaDB "
                    "READ_ONLY ADMIN"}};
  }
  if (primary().is_mariadb())
    log::warn("MariaDB's read_only does not stop users with READ_ONLY ADMIN");
}

CopyStore::Stage WriteGate::stage_for_locking() {
  const auto is_off = [&](const std::string& variable) {
    return primary().value("SELECT @@GLOBAL." + variable + " + 0") == "0";
  };
  if (!options_.lock.is_read_only()) return CopyStore::Stage::locking;
  if (is_off("read_only")) return CopyStore::Stage::locking_read_only;
  return is_off(read_only_variable()) ? CopyStore::Stage::locking_admins
                                      : CopyStore::Stage::locking;
}

// Setting the variable waits for the commits in flight.
void WriteGate::lock(Deadline deadline) {
  if (!options_.lock.is_read_only()) return run_hook(options_.lock, "--lock", "lock", deadline);
  primary().execute(fmt::format("SET lock_wait_timeout = {}",
                                std::max(1, static_cast<int>(seconds_until(deadline)))));
  primary().execute("SET GLOBAL " + read_only_variable() + " = ON");
}

void WriteGate::await_primary(mysql::Connection& source, CoordinateMode mode, Deadline deadline) {
  if (!is_replica_) return;
  std::string wait;
  if (mode == CoordinateMode::file && has_primarys_files_) {
    const FileOffset end = mysql::log_end(primary());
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

// The feed knows only of those that were prepared since the copy began.
void WriteGate::require_no_prepared() try {
  if (!primary().query("XA RECOVER").empty()) throw_prepared();
} catch (const mysql::SqlError&) {
  log::info(
      "without XA_RECOVER_ADMIN, XA transactions prepared before the copy began are not seen");
}

void WriteGate::unlock() {
  run_hook(options_.unlock, "--unlock", "succeeded", Steady::now() + unlock_patience);
}

void WriteGate::give_back(CopyStore::Stage stage) try {
  const Deadline deadline = Steady::now() + unlock_patience;
  // Turning off read_only turns off super_read_only too.
  for (Backoff backoff{first_retry_wait, longest_retry_wait}; stage != CopyStore::Stage::locking;) {
    try {
      primary().execute(stage == CopyStore::Stage::locking_admins
                            ? "SET GLOBAL super_read_only = OFF"
                            : "SET GLOBAL read_only = OFF");
      break;
    } catch (const TransientError& error) {
      if (Steady::now() > deadline) throw;
      wait_to_retry(error, backoff, {});
    }
  }
  // Beside read-only, --unlock can only be what sends the application to the target.
  const bool is_lock_a_hook = stage == CopyStore::Stage::locking && !options_.lock.is_read_only();
  if (!options_.give_back.text.empty()) {
    run_hook(options_.give_back, "--give-back", "failed", deadline);
  } else if (is_lock_a_hook && options_.lock.text.empty() && options_.unlock.text.empty()) {
    return;
  } else if (is_lock_a_hook && (options_.unlock.means_success || options_.unlock.text.empty())) {
    return log::warn("writes may still be stopped, as there is no --give-back to undo the lock");
  } else if (is_lock_a_hook) {
    run_hook(options_.unlock, "--unlock", "failed", deadline);
  }
  log::info("the source has been given back");
} catch (const Error& error) {
  throw Error{std::string{"the cutover failed, and writes are still stopped: "} + error.what(),
              Fix{"let them go by hand, or run this again, which tries that first"}};
}

}  // namespace tailrace::migrate
