#include "source/mysql/checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "source/mysql/cascades.h"
#include "source/mysql/dump.h"
#include "source/mysql/sql_text.h"
#include "source/mysql/table_catalog.h"
#include "source/mysql/table_list.h"

namespace tailrace::mysql {
namespace {

using enum Finding::Severity;

class Checks {
 public:
  Checks(ServerLink& link, const Settings& settings, const TableFilter& filter)
      : link_{link}, settings_{settings}, filter_{filter}, list_{link.control(), filter} {}

  void add(std::vector<Finding> more) { std::ranges::move(more, std::back_inserter(findings)); }

  void replication_grants() {
    if (settings_["log_bin"] != "ON") return;
    std::vector<std::string> status;
    std::optional<FileOffset> end;
    try {
      status = log_status(link_.control());
      end = log_end(link_.control());
    } catch (const SqlError& error) {
      if (!error.is({Refusal::privilege_needed})) throw;
    }
    findings.push_back(grant(may_dump(link_, end), "REPLICATION SLAVE", "*.*", "read the binlog"));
    findings.push_back(grant(!status.empty(), "REPLICATION CLIENT", "*.*", "list binlog files"));
    if (!status.empty()) log_filters(status.at(2), status.at(3));
  }

  // A wildcard may match nothing yet, but a name must be a table.
  void named_tables() {
    for (const TablePattern& pattern : filter_.tables) {
      const auto found = std::ranges::find_if(tables(), [&](const ListedTable& table) {
        return pattern.database.matches(table.name.database, filter_.ignore_case) &&
               pattern.table.matches(table.name.table, filter_.ignore_case) &&
               !(table.is_view && pattern.has_wildcard());
      });
      if (!pattern.has_wildcard()) {
        named_table({pattern.database.name(), pattern.table.name()},
                    found != tables().end() && found->is_view);
      } else if (found == tables().end()) {
        findings.push_back({warning, "tables",
                            "no table that this user may read matches " + pattern.text() + " yet",
                            Fix{"if one should, check the name, or " + grant_select_sql(pattern)}});
      }
    }
  }

  // The binlog has every table, but the catalog lists only those that the user has a grant on.
  // Only a grant on all of a scope, direct or through a role, shows that a name in it is free.
  void hidden_tables() {
    const std::string unused = "tailrace probes its grants";
    for (const TablePattern& pattern : filter_.tables) {
      if (!pattern.has_wildcard()) continue;
      const TableName probe{pattern.database.has_wildcard() ? unused : pattern.database.name(),
                            unused};
      if (try_table(link_.control(), probe) != Access::denied) continue;
      findings.push_back(
          {warning, "grants",
           fmt::format("{} may match tables that this user may not SELECT from; a scan leaves "
                       "those out, so only their changes are delivered",
                       pattern.text()),
           Fix{"name the tables, or " + grant_select_sql(pattern)}});
    }
  }

  // A slip in one of these would send out the very data that was meant to stay in.
  void exclusions() {
    if (filter_.excluded_tables.empty() && filter_.excluded_columns.empty()) return;
    const Rows columns = list_.columns();
    const auto require_match = [&](const char* option, const std::string& text,
                                   const TablePattern& table, const NamePattern& column) {
      const auto matches = [&](const auto& row) {
        return table.database.matches(row[0], filter_.ignore_case) &&
               table.table.matches(row[1], filter_.ignore_case) && column.matches(row[2], true);
      };
      if (std::ranges::any_of(columns, matches)) return;
      findings.push_back(
          {warning, "tables",
           fmt::format("{} has {}, which matches nothing in the watched databases yet", option,
                       text),
           Fix{"if it should, check its spelling"}});
    };
    for (const TablePattern& table : filter_.excluded_tables) {
      require_match("exclude_tables", table.text(), table, NamePattern::anything());
    }
    for (const auto& [table, column] : filter_.excluded_columns) {
      require_match("exclude_columns", table.text() + "." + column.text(), table, column);
    }
  }

  void default_database() {
    if (std::ranges::any_of(findings, &Finding::is_unknown_table)) return;  // That says more.
    const std::string& database = link_.address().database;
    if (database.empty() ||
        !link_.control()
             .query("SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " +
                    quote_text(database))
             .empty())
      return;
    findings.push_back({warning, "tables",
                        "there is no database " + database + " that this user may see",
                        Fix{"check the name at the end of the URL"}});
  }

  void keys(Finding::Severity severity) {
    const std::vector<TableName> keyed = list_.with_key();
    std::size_t count = 0;
    for (const ListedTable& table : tables()) {
      if (table.is_view || table.is_sequence) continue;
      if (std::ranges::binary_search(keyed, table.name)) {
        ++count;
        continue;
      }
      findings.push_back(
          {severity, "keys",
           table.name.text() + " has no key, so it can be streamed but not scanned",
           Fix{fmt::format(
               "ALTER TABLE {} ADD COLUMN row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT "
               "PRIMARY KEY; or use exclude_tables, or in a changefeed initial_scan = 'no'",
               quote_name(table.name))}});
    }
    if (count != 0) findings.push_back({ok, "keys", fmt::format("tables with a key: {}", count)});
  }

  void cascades() {
    if (logs_cascades(settings_)) return;
    for (const TableName& table : list_.with_foreign_keys()) {
      const Access access = try_table(link_.control(), table);
      if (access == Access::missing || access == Access::denied) continue;
      const Rows shown = link_.control().query("SHOW CREATE TABLE " + quote_name(table));
      const std::string sql = restrict_cascades_sql(table, shown.at(0).at(1));
      if (sql.empty()) continue;
      findings.push_back(
          {warning, "cascades",
           table.text() +
               " has a foreign key that cascades, and the rows that it changes are not logged",
           Fix{settings_["innodb_native_foreign_keys"].empty()
                   ? "have the application change those rows itself, then run " + sql +
                         " or upgrade to MySQL 9.6, which logs them"
                   : "remove innodb_native_foreign_keys from my.cnf, then restart the server"}});
    }
  }

  std::vector<Finding> findings;

 private:
  const std::vector<ListedTable>& tables() {
    if (!tables_) tables_ = list_.tables();
    return *tables_;
  }

  std::string grant_sql(std::string_view privilege, std::string_view on) {
    const std::string account = link_.control().value("SELECT CURRENT_USER()");
    const std::size_t at = account.rfind('@');
    return fmt::format("GRANT {} ON {} TO {}@{};", privilege, on, quote_name(account.substr(0, at)),
                       quote_name(account.substr(at + 1)));
  }

  std::string grant_select_sql(const TablePattern& pattern) {
    return grant_sql("SELECT", pattern.database.has_wildcard()
                                   ? "*.*"
                                   : quote_name(pattern.database.name()) + ".*");
  }

  Finding grant(bool held, const std::string& privilege, std::string_view on,
                std::string_view purpose) {
    if (held) return {ok, "grants", privilege};
    return {failure, "grants",
            fmt::format("this user lacks {}, so it may not {}", privilege, purpose),
            Fix{grant_sql(privilege, on)}};
  }

  void named_table(const TableName& name, bool is_view) {
    const Access access = is_view ? Access::granted : try_table(link_.control(), name);
    if (is_view) {
      findings.push_back({failure, "tables",
                          name.text() + " is a view, which has no rows of its own",
                          Fix{"name the tables that it reads"}, true});
    } else if (access == Access::missing) {
      const auto meant = nearest(name.text(), list_.all_names());
      findings.push_back({failure, "tables", "there is no table " + name.text(),
                          Fix{meant ? "did you mean " + *meant + "?"
                                    : "check the name; a wildcard takes in tables created later"},
                          true});
    } else if (access == Access::denied) {
      findings.push_back({failure, "grants",
                          "there is no table " + name.text() + " that this user may SELECT from",
                          Fix{"check the name, or " + grant_sql("SELECT", quote_name(name))},
                          true});
    }
  }

  void log_filters(const std::string& only, const std::string& ignored) {
    const auto lists = [](const std::string& list, const std::string& database) {
      return ("," + list + ",").find("," + database + ",") != std::string::npos;
    };
    if (only.empty() && ignored.empty()) return;
    std::string last;
    for (const ListedTable& table : tables()) {
      const std::string& database = table.name.database;
      const bool logged = only.empty() ? !lists(ignored, database) : lists(only, database);
      if (logged || std::exchange(last, database) == database) continue;
      const std::string option = only.empty() ? "binlog_ignore_db" : "binlog_do_db";
      findings.push_back(
          {failure, option,
           fmt::format("{} keeps the database {} out of the binlog", option, database),
           Fix{"remove " + option + " from my.cnf and restart the server, or watch other tables"}});
    }
  }

  ServerLink& link_;
  const Settings& settings_;
  const TableFilter& filter_;
  TableList list_;
  std::optional<std::vector<ListedTable>> tables_;
};

}  // namespace

Settings read_settings(Connection& connection) {
  Settings settings;
  const auto take = [&](std::string_view sql) {
    for (const auto& row : connection.query(sql)) settings.values[row.at(0)] = row.at(1);
  };
  take(
      "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('aurora_version', 'basedir', "
      "'binlog_checksum', 'binlog_expire_logs_auto_purge', 'binlog_expire_logs_seconds', "
      "'binlog_format', 'binlog_row_image', 'binlog_row_metadata', 'expire_logs_days', "
      "'gtid_mode', 'gtid_slave_pos', 'innodb_native_foreign_keys', 'log_bin', "
      "'log_replica_updates', 'log_slave_updates', 'lower_case_table_names', 'read_only', "
      "'server_id', 'sync_binlog', 'version')");
  if (!is_managed(settings)) return settings;
  try {
    take("SELECT name, value FROM mysql.rds_configuration");
  } catch (const SqlError&) {  // NOLINT(bugprone-empty-catch): the finding says that it is unseen.
  }
  return settings;
}

std::vector<Finding> check_everything(ServerLink& link, const Settings& settings,
                                      const TableFilter& filter) {
  Checks checks{link, settings, filter};
  checks.add(check_logging(settings, CoordinateMode::file));
  checks.add({check_metadata(settings)});
  checks.add(check_durability(settings));
  checks.replication_grants();
  checks.named_tables();
  checks.default_database();
  checks.hidden_tables();
  checks.keys(warning);
  checks.cascades();
  return checks.findings;
}

std::vector<Finding> check_for(const Intent& intent, ServerLink& link, const Settings& settings,
                               const TableFilter& filter) {
  Checks checks{link, settings, filter};
  if (intent.streams) {
    checks.add(check_logging(settings, intent.mode));
    checks.replication_grants();
    checks.add({check_metadata(settings)});
    for (const Finding& finding : check_durability(settings)) {
      if (finding.subject.ends_with("_updates")) checks.add({finding});
    }
  }
  if (intent.is_new) {
    checks.named_tables();
    checks.exclusions();
    if (intent.scans) {
      checks.hidden_tables();
      checks.keys(failure);
    }
    if (intent.streams) checks.cascades();
  }
  return checks.findings;
}

}  // namespace tailrace::mysql
