#include "connectors/mysql/client/variables.h"

#include "base/text/text.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

ServerVersion ServerVersion::parse(std::string_view version) {
  ServerVersion parsed;
  if (version.find("MariaDB") != std::string_view::npos) parsed.flavor = Flavor::mariadb;
  auto parts = split(version.substr(0, version.find_first_not_of("0123456789.")), '.');
  parts.resize(3);
  for (const std::string_view part : parts) {
    parsed.number = parsed.number * 100 + parse_number<std::uint8_t>(part).value_or(0);
  }
  return parsed;
}

bool is_on_rds(const Variables& settings) {
  return settings["basedir"].starts_with("/rdsdbbin/") || !settings["aurora_version"].empty();
}

bool is_on_azure(const Variables& settings) {
  return settings.values.contains("azure_server_name") ||
         settings["version"].find("-azure") != std::string::npos;
}

bool logs_cascades(const Variables& settings) {
  return settings["innodb_native_foreign_keys"] == "OFF";
}

Variables read_variables(Connection& connection) {
  Variables settings;
  const auto take = [&](std::string_view sql) {
    for (const auto& row : connection.query(sql)) settings.values[row.at(0)] = row.at(1);
  };
  take(
      "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('aurora_version', 'azure_server_name', "
      "'basedir', 'binlog_checksum', 'binlog_expire_logs_auto_purge', "
      "'binlog_expire_logs_seconds', 'binlog_format', 'binlog_row_image', 'binlog_row_metadata', "
      "'binlog_space_limit', 'binlog_storage_engine', 'expire_logs_days', 'gtid_mode', "
      "'gtid_slave_pos', 'innodb_native_foreign_keys', 'innodb_read_only', 'log_bin', "
      "'log_replica_updates', 'log_slave_updates', 'lower_case_table_names', "
      "'max_binlog_total_size', 'read_only', 'server_id', 'sync_binlog', 'version', 'wsrep_on')");
  if (!is_on_rds(settings)) return settings;
  try {
    take("SELECT name, value FROM mysql.rds_configuration");
  } catch (const SqlError&) {  // NOLINT(bugprone-empty-catch): the finding says that it is unseen.
  }
  return settings;
}

}  // namespace tailrace::mysql
