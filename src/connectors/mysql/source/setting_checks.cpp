#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/time_text.h"
#include "connectors/mysql/binlog/events/event.h"
#include "connectors/mysql/source/checks.h"

namespace tailrace::mysql {
namespace {

using enum Finding::Severity;

constexpr Duration least_retention = std::chrono::hours{24};
constexpr Duration good_retention = std::chrono::days{7};

bool is_mariadb(const Variables& settings) {
  return ServerVersion::parse(settings["version"]).flavor == Flavor::mariadb;
}

enum class Takes { effect_now, reconnect, restart };

Fix set_to(const Variables& settings, std::string_view name, std::string_view value,
           Takes takes = Takes::effect_now) {
  const std::string_view then = takes == Takes::restart     ? ", then restart the server"
                                : takes == Takes::reconnect ? ", then reconnect the applications"
                                                            : "";
  if (is_on_rds(settings)) {
    const bool aurora = !settings["aurora_version"].empty();
    return {fmt::format("set the parameter {} to {} in the DB {}parameter group{}", name, value,
                        aurora ? "cluster " : "", then)};
  }
  if (is_on_azure(settings))
    return {fmt::format("set the server parameter {} to {} in Azure{}", name, value, then)};
  const std::string line = fmt::format("{} = {} under [mysqld] in my.cnf", name, value);
  if (takes == Takes::restart) return {fmt::format("put {}{}", line, then)};
  const std::string literal =
      parse_number<std::uint64_t>(value) ? std::string{value} : fmt::format("'{}'", value);
  return {fmt::format("SET GLOBAL {} = {}; and put {}{}", name, literal, line, then)};
}

struct Expectation {
  std::string name;
  std::string wanted;
  Finding::Severity severity;
  std::string otherwise;
  Takes takes = Takes::effect_now;
};

Finding expect(const Variables& settings, const Expectation& that) {
  const std::string value = settings[that.name];
  if (value == that.wanted) return {ok, that.name, that.name + "=" + value};
  return {that.severity, that.name, fmt::format("{}={}, so {}", that.name, value, that.otherwise),
          set_to(settings, that.name, that.wanted, that.takes)};
}

Finding check_version(const Variables& settings) {
  const std::string version = settings["version"];
  const auto [flavor, number] = ServerVersion::parse(version);
  const std::string text = (flavor == Flavor::mariadb ? "" : "MySQL ") + version;
  if (binlog::LogFormat{flavor, number}.is_supported()) return {ok, "version", text};
  return {failure, "version", text + ", which is too old",
          Fix{"upgrade to MySQL 8.0 or MariaDB 10.5, or later"}};
}

Finding check_log_bin(const Variables& settings) {
  if (const std::string engine = settings["binlog_storage_engine"]; !engine.empty()) {
    return {failure, "log_bin",
            "binlog_storage_engine=" + engine +
                ", and tailrace cannot read a binlog that an engine keeps, as it has no offsets",
            Fix{"unset binlog_storage_engine, and restart the server"}};
  }
  if (settings["log_bin"] == "ON") return {ok, "log_bin", "log_bin=ON"};
  if (settings["innodb_read_only"] == "ON") {
    return {failure, "log_bin", "innodb_read_only=ON, so this is a reader, which keeps no binlog",
            Fix{"connect to the writer; on Aurora, through the cluster's endpoint"}};
  }
  Fix fix = set_to(settings, "log_bin", "binlog", Takes::restart);
  if (!settings["aurora_version"].empty()) {
    fix = set_to(settings, "binlog_format", "ROW", Takes::restart);
  } else if (is_on_rds(settings)) {
    fix = {"turn on automated backups: set the backup retention period to 1 day or more"};
  } else if (!is_mariadb(settings)) {
    fix.text = "remove skip-log-bin and disable-log-bin from my.cnf, or " + fix.text;
  }
  return {failure, "log_bin", "log_bin=OFF, so it keeps no binlog", fix};
}

Finding check_gtid_mode(const Variables& settings, Finding::Severity severity) {
  const std::string mode = settings["gtid_mode"];
  if (mode == "ON") return {ok, "gtid_mode", "gtid_mode=ON"};
  Fix fix = set_to(settings, "gtid-mode", "ON", Takes::restart);
  fix.text =
      is_on_rds(settings) || is_on_azure(settings)
          ? "set the parameter enforce_gtid_consistency to ON, and " + fix.text
          : "SET GLOBAL enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = "
            "OFF_PERMISSIVE; SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = "
            "ON; taking each step on all replicas too, and put enforce_gtid_consistency = ON "
            "and gtid_mode = ON under [mysqld] in my.cnf";
  return {severity, "gtid_mode",
          "gtid_mode=" + mode + ", but GTID coordinates need gtid_mode=ON; file coordinates work",
          fix};
}

// Nothing if binlogs are kept for ever; zero if this user cannot see how long.
std::optional<Duration> retention(const Variables& settings) {
  const bool managed = is_on_rds(settings);
  const auto number = [&](std::string_view name, double unit_seconds) {
    return std::chrono::duration<double>{parse_number<double>(settings[name]).value_or(0) *
                                         unit_seconds};
  };
  auto kept =
      managed ? number("binlog retention hours", 3600) : number("binlog_expire_logs_seconds", 1);
  // Azure takes 0 to mean that a file goes as soon as nobody reads it.
  if (is_on_azure(settings)) return std::chrono::round<Duration>(kept);
  if (!managed && kept.count() == 0) kept = number("expire_logs_days", 86400);
  if (!managed && (kept.count() == 0 || settings["binlog_expire_logs_auto_purge"] == "OFF")) {
    return std::nullopt;
  }
  return std::chrono::round<Duration>(kept);
}

Finding check_retention(const Variables& settings) {
  const std::string subject = "retention";
  const std::optional<Duration> kept = retention(settings);
  if (!kept) return {ok, subject, "binlog files are kept until they are purged by hand"};
  const std::string text = kept->count() == 0
                               ? "binlog files may be purged at once, as far as this user can see"
                               : "binlog files are kept for " + to_text(*kept);
  if (kept >= least_retention) return {ok, subject, text};
  Fix fix{"CALL mysql.rds_set_configuration('binlog retention hours', 168);"};
  if (!is_on_rds(settings)) {
    fix = settings["binlog_expire_logs_seconds"].empty()
              ? set_to(settings, "expire_logs_days", "7")
              : set_to(settings, "binlog_expire_logs_seconds",
                       std::to_string(good_retention / std::chrono::seconds{1}));
  }
  return {warning, subject, text + "; a feed that is stopped for longer must rescan", fix};
}

// MariaDB has both names for it, and Percona Server the second.
std::optional<Finding> check_size_limit(const Variables& settings) {
  for (const char* name : {"max_binlog_total_size", "binlog_space_limit"}) {
    if (parse_number<std::uint64_t>(settings[name]).value_or(0) == 0) continue;
    return Finding{warning, "retention",
                   fmt::format("{}={}, so binlog files are purged once they take that many bytes, "
                               "however young; a feed that is further behind must rescan",
                               name, settings[name]),
                   set_to(settings, name, "0")};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> check_logging(const Variables& settings, CoordinateMode mode) {
  std::vector<Finding> findings{
      check_version(settings), check_log_bin(settings),
      expect(settings, {"binlog_format", "ROW", failure, "changes can be logged without their rows",
                        Takes::reconnect}),
      expect(settings, {"binlog_row_image", "FULL", failure,
                        "its binlog can leave columns out of changed rows", Takes::reconnect})};
  if (settings["server_id"] == "0") {
    findings.push_back(
        expect(settings, {"server_id", "1", failure, "it sends its binlog to no one"}));
  }
  if (mode == CoordinateMode::gtid && !is_mariadb(settings)) {
    findings.push_back(check_gtid_mode(settings, failure));
  }
  return findings;
}

std::vector<Finding> check_durability(const Variables& settings) {
  std::vector<Finding> findings;
  const std::optional<Finding> size_limit = check_size_limit(settings);
  if (size_limit) findings.push_back(*size_limit);
  if (!size_limit || retention(settings)) findings.push_back(check_retention(settings));
  findings.push_back(expect(
      settings, {"binlog_checksum", "CRC32", warning, "damage to the binlog can go unseen"}));
  findings.push_back(
      expect(settings, {"sync_binlog", "1", warning,
                        "a power cut can take back changes that were already delivered"}));
  if (!is_mariadb(settings)) findings.push_back(check_gtid_mode(settings, warning));
  return findings;
}

Finding check_relay_setting(const Variables& settings, const std::string& name) {
  return expect(settings,
                {name, "ON", failure, "this replica leaves its primary's changes out of its binlog",
                 Takes::restart});
}

std::optional<Duration> known_retention(const Variables& settings) {
  const std::optional<Duration> kept = retention(settings);
  return kept == Duration::zero() ? std::nullopt : kept;
}

}  // namespace tailrace::mysql
