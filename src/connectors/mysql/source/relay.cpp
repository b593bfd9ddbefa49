#include "connectors/mysql/source/relay.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/source/checks.h"

namespace tailrace::mysql {
namespace {

using Channels = std::vector<std::map<std::string, std::string>>;

// Nothing if this user may not see them.
std::optional<Channels> replica_channels(Connection& server) {
  try {
    if (server.is_mariadb()) return server.named_rows("SHOW ALL SLAVES STATUS");
    return server.named_rows(server.version() >= 80022 ? "SHOW REPLICA STATUS"
                                                       : "SHOW SLAVE STATUS");
  } catch (const SqlError& error) {
    if (!error.is({Refusal::privilege_needed})) throw;
    return std::nullopt;
  }
}

// MariaDB shows a reader no channels, but it does show their threads. A stopped channel leaves its
// heartbeat period. That also outlives a promotion, until a restart.
}  // namespace

std::string relay_setting(const Variables& settings) {
  return settings["log_replica_updates"].empty() ? "log_slave_updates" : "log_replica_updates";
}

// MariaDB keeps that position also for a replica that goes by files and offsets.
bool is_replica(Connection& server, const Variables& settings) {
  if (settings["wsrep_on"] == "ON") return true;
  if (const std::optional<Channels> channels = replica_channels(server)) return !channels->empty();
  if (!server.is_mariadb()) return false;
  std::map<std::string, double> status;
  for (const auto& row : server.query("SHOW GLOBAL STATUS WHERE Variable_name IN "
                                      "('Slaves_running', 'Slave_heartbeat_period')")) {
    status[row.at(0)] = parse_number<double>(row.at(1)).value_or(0);
  }
  return status["Slaves_running"] != 0 || status["Slave_heartbeat_period"] != 0;
}

std::string replicated_so_far(Connection& server) {
  if (server.is_mariadb()) return server.value("SELECT @@GLOBAL.gtid_slave_pos");
  std::string positions;
  for (auto& channel : replica_channels(server).value_or(Channels{})) {
    positions += fmt::format("{}{}:{}{} ", channel["Relay_Source_Log_File"],
                             channel["Relay_Master_Log_File"], channel["Exec_Source_Log_Pos"],
                             channel["Exec_Master_Log_Pos"]);
  }
  return positions;
}

std::optional<Finding> check_relay(Connection& server, const Variables& settings) {
  const std::string name = relay_setting(settings);
  if (settings[name] == "ON" || !is_replica(server, settings)) return std::nullopt;
  Finding finding = check_relay_setting(settings, name);
  finding.fix.text += "; or read its primary. If it has been promoted, run RESET REPLICA ALL on it";
  if (server.is_mariadb()) finding.fix.text += ", and GRANT SLAVE MONITOR so that this shows";
  return finding;
}

std::optional<std::string> require_relay(Connection& server,
                                         const std::optional<std::string>& unlogged_at) {
  const Variables settings = read_variables(server);
  const bool logs = settings[relay_setting(settings)] == "ON";
  if (logs && !unlogged_at) return std::nullopt;
  // Read first, so that whatever a replica applies after this look shows at the next.
  std::string replicated = replicated_so_far(server);
  if (const std::optional<Finding> failure = check_relay(server, settings)) {
    throw Error{server.name() + ": " + failure->text, failure->fix};
  }
  if (unlogged_at && replicated != *unlogged_at) {
    throw GapError{
        GapError::Kind::unrelayed,
        fmt::format("{} has been a replica with {}=OFF, so changes that it took from its "
                    "primary are not in its binlog",
                    server.name(), relay_setting(settings)),
        Fix{"turn that on before it replicates again"}};
  }
  return logs ? std::nullopt : std::optional{std::move(replicated)};
}

}  // namespace tailrace::mysql
