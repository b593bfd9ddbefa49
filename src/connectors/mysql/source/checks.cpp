#include "connectors/mysql/source/checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "change/exclusion_check.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/table_list.h"
#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/source/cascade_checks.h"
#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/relay.h"

namespace tailrace::mysql {
namespace {

using enum Finding::Severity;

constexpr std::string_view rows_left_out = "their rows would be left out";

class Checks {
 public:
  Checks(ServerLink& link, const Variables& settings, const TableFilter& filter)
      : link_{link}, settings_{settings}, filter_{filter}, list_{link.control(), filter} {}

  void add(std::vector<Finding> more) { std::ranges::move(more, std::back_inserter(findings)); }

  void relay() {
    if (auto finding = check_relay(link_.control(), settings_)) findings.push_back(*finding);
  }

  void replication_grants(bool accepts_filter) {
    if (settings_["log_bin"] != "ON") return;
    std::vector<std::string> status;
    std::optional<FileCoordinate> end;
    try {
      status = log_status(link_.control());
      end = log_end(link_.control());
    } catch (const SqlError& error) {
      if (!error.is({Refusal::privilege_needed})) throw;
    }
    findings.push_back(grant(may_dump(link_, end), "REPLICATION SLAVE", "*.*", "read the binlog"));
    findings.push_back(grant(!status.empty(), "REPLICATION CLIENT", "*.*", "list binlog files"));
    if (!status.empty()) log_filters(status.at(2), status.at(3), accepts_filter);
  }

  // A wildcard may match nothing yet, but a name must be a table.
  void named_tables() {
    for (const TablePattern& pattern : filter_.tables) {
      const auto found = std::ranges::find_if(tables(), [&](const ListedTable& table) {
        return pattern.matches(table.name, filter_.ignore_case) &&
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
  void hidden_tables(std::string_view loss, std::string_view other_way = "") {
    const auto is_hiding = [&](const TablePattern& pattern) { return hides_tables(pattern); };
    if (filter_.bounds && std::ranges::none_of(*filter_.bounds, is_hiding)) return;
    for (const TablePattern& pattern : filter_.tables) {
      if (!hides_tables(pattern)) continue;
      findings.push_back(
          {failure, "grants",
           fmt::format("{} may match tables that this user may not SELECT from, and cannot even "
                       "list, so {}",
                       pattern.text(), loss),
           Fix{fmt::format("name the tables, {}or {}", other_way, grant_select_sql(pattern))}});
    }
  }

  void exclusions() {
    ExclusionCheck check{filter_};
    if (check.is_settled()) return;
    for (const auto& row : TableList{link_.control(), check.scope()}.columns()) {
      check.note({row[0], row[1]}, row[2]);
    }
    if (const std::optional<Error> error = check.failure()) {
      findings.push_back({failure, "tables", error->what(), error->fix()});
    }
  }

  void default_database() {
    if (std::ranges::any_of(findings, &Finding::is_unknown_table)) return;  // It says enough.
    const std::string& database = link_.address().database;
    if (database.empty() || has_database(link_.control(), database)) return;
    findings.push_back({warning, "tables",
                        "there is no database " + database + " that this user may see",
                        Fix{"check the name at the end of the URL"}});
  }

  void scan_costs() {
    const std::vector<TableName> keyed = list_.with_key();
    std::size_t count = 0;
    for (const ListedTable& table : tables()) {
      if (table.is_view || table.is_sequence) continue;
      const std::string alter = "ALTER TABLE " + quote_name(table.name);
      if (std::ranges::binary_search(keyed, table.name)) {
        ++count;
      } else {
        findings.push_back(
            {warning, "keys",
             table.name.text() + " has no key, so it is scanned in one long snapshot, which the "
                                 "stream waits for and $TMPDIR must hold",
             Fix{alter + " ADD COLUMN row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY; "
                         "or, if it is small, leave it so, and give feeds `diff` to say which row "
                         "has changed"}});
      }
      if (table.engine == "InnoDB") continue;
      findings.push_back(
          {warning, "engines",
           fmt::format("{} is a {} table, whose writers wait while a scan reads from it",
                       table.name.text(), table.engine),
           Fix{alter + " ENGINE = InnoDB; or, if they can wait, leave it so"}});
    }
    if (count != 0) findings.push_back({ok, "keys", fmt::format("tables with a key: {}", count)});
  }

  std::vector<Finding> findings;

 private:
  const std::vector<ListedTable>& tables() {
    if (!tables_) tables_ = list_.tables();
    return *tables_;
  }

  // Only a grant on all of a scope, direct or through a role, shows that a name in it is free.
  bool hides_tables(const TablePattern& pattern) {
    if (!pattern.has_wildcard()) return false;
    const std::string unused = "tailrace probe";
    const auto is_denied = [&](const std::string& database) {
      return try_table(link_.control(), {database, unused}) == Access::denied;
    };
    if (is_denied(pattern.database.example(unused))) return true;
    if (!pattern.database.has_wildcard()) return false;
    return std::ranges::any_of(revoked_databases(), [&](const std::string& database) {
      return pattern.database.matches(database, filter_.ignore_case) &&
             filter_.may_watch_in(database) && is_denied(database);
    });
  }

  // MySQL's partial revokes take single databases out of a global grant.
  std::vector<std::string> revoked_databases() {
    std::vector<std::string> databases;
    const SqlContext context;
    for (const auto& row : link_.control().query("SHOW GRANTS")) {
      SqlTokens grant{row.at(0), context};
      if (!grant.accept("REVOKE") || !grant.skip_past("ON")) continue;
      if (auto database = grant.take_text()) databases.push_back(std::move(*database));
    }
    return databases;
  }

  std::string grant_select_sql(const TablePattern& pattern) {
    return grant_sql(
        link_.control(), "SELECT",
        pattern.database.has_wildcard() ? "*.*" : quote_name(pattern.database.name()) + ".*");
  }

  Finding grant(bool held, const std::string& privilege, std::string_view on,
                std::string_view purpose) {
    if (held) return {ok, "grants", privilege};
    return {failure, "grants",
            fmt::format("this user lacks {}, so it may not {}", privilege, purpose),
            Fix{grant_sql(link_.control(), privilege, on)}};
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
                          true, name});
    } else if (access == Access::denied) {
      findings.push_back(
          {failure, "grants",
           "there is no table " + name.text() + " that this user may SELECT from",
           Fix{"check the name, or " + grant_sql(link_.control(), "SELECT", quote_name(name))},
           true});
    }
  }

  void log_filters(const std::string& only, const std::string& ignored, bool is_accepted) {
    const auto lists = [](const std::string& list, const std::string& database) {
      return ("," + list + ",").find("," + database + ",") != std::string::npos;
    };
    if (only.empty() && ignored.empty()) return;
    const std::string option = only.empty() ? "binlog_ignore_db" : "binlog_do_db";
    std::string last;
    for (const ListedTable& table : tables()) {
      const std::string& database = table.name.database;
      const bool logged = only.empty() ? !lists(ignored, database) : lists(only, database);
      if (logged || last == database) continue;
      last = database;
      findings.push_back(
          {failure, option,
           fmt::format("{} keeps the database {} out of the binlog", option, database),
           Fix{"remove " + option + " from my.cnf and restart the server, or watch other tables"}});
    }
    if (is_accepted || !last.empty()) return;
    findings.push_back(
        {failure, option,
         option +
             " is set, so a TRUNCATE or an ALTER of any table is left out of the binlog if its "
             "session uses a database that is not logged, and so are that database's rows, "
             "which may cascade",
         Fix{"remove " + option +
             " from my.cnf and restart the server; or, if neither can happen to the watched "
             "tables, add the option accept_binlog_filter"}});
  }

  ServerLink& link_;
  const Variables& settings_;
  const TableFilter& filter_;
  TableList list_;
  std::optional<std::vector<ListedTable>> tables_;
};

}  // namespace

std::string grant_sql(Connection& server, std::string_view privilege, std::string_view on) {
  const std::string account = server.value("SELECT CURRENT_USER()");
  const std::size_t at = account.rfind('@');
  return fmt::format("GRANT {} ON {} TO {}@{};", privilege, on, quote_name(account.substr(0, at)),
                     quote_name(account.substr(at + 1)));
}

std::vector<Finding> check_everything(ServerLink& link, const Variables& settings,
                                      const TableFilter& filter) {
  Checks checks{link, settings, filter};
  checks.add(check_logging(settings, CoordinateMode::file));
  checks.add(check_durability(settings));
  checks.relay();
  checks.replication_grants(false);
  checks.named_tables();
  checks.default_database();
  checks.hidden_tables(rows_left_out);
  checks.scan_costs();
  checks.add(check_cascades(link.control(), settings, filter));
  return checks.findings;
}

std::vector<Finding> check_for(const Intent& intent, ServerLink& link, const Variables& settings,
                               const TableFilter& filter) {
  Checks checks{link, settings, filter};
  if (intent.streams) {
    checks.add(check_logging(settings, intent.mode));
    checks.relay();
    checks.replication_grants(intent.log.accept_binlog_filter || !intent.is_new);
  }
  if (intent.is_new) checks.named_tables();
  if (intent.scans) {
    checks.hidden_tables(rows_left_out);
  } else if (intent.is_new && intent.streams && intent.needs_cascades &&
             !link.control().is_mariadb() && !logs_cascades(settings)) {
    // MariaDB's log names the tables that a change may cascade into.
    checks.hidden_tables("a cascade into one would go unnoticed", "set on_cascade = 'skip', ");
  }
  if (intent.is_new || intent.has_new_exclusions) checks.exclusions();
  if (intent.is_new && intent.scans) checks.scan_costs();
  if (intent.is_new && intent.streams)
    checks.add(check_cascades_for(intent, link.control(), settings, filter));
  return checks.findings;
}

}  // namespace tailrace::mysql
