#include <fmt/core.h>

#include <set>

#include "base/text/text.h"
#include "connectors/mysql/client/table_list.h"
#include "connectors/mysql/source/checks.h"
#include "connectors/mysql/source/relay.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy.h"
#include "copy/copy_watch.h"
#include "copy/write_gate.h"

namespace tailrace::migrate {
namespace {

// As SQL's LIKE, by bytes.
bool is_like(std::string_view name, std::string_view pattern) {
  for (; !pattern.empty(); pattern.remove_prefix(1), name.remove_prefix(1)) {
    if (pattern.front() == '%') {
      for (std::size_t taken = 0; taken <= name.size(); ++taken) {
        if (is_like(name.substr(taken), pattern.substr(1))) return true;
      }
      return false;
    }
    const bool is_any = pattern.front() == '_';
    if (pattern.front() == '\\' && pattern.size() > 1) pattern.remove_prefix(1);
    if (name.empty() || (!is_any && name.front() != pattern.front())) return false;
  }
  return name.empty();
}

// The filters at one step of the way, named as SHOW REPLICA STATUS and SHOW BINARY LOG STATUS do.
class Filters {
 public:
  Filters(std::string server, std::map<std::string, std::string> lists, bool ignores_case)
      : server_{std::move(server)}, lists_{std::move(lists)}, ignores_case_{ignores_case} {}

  [[nodiscard]] bool go_by_name() const {
    return first_set({"Binlog_Do_DB", "Binlog_Ignore_DB", "Replicate_Do_DB", "Replicate_Ignore_DB",
                      "Replicate_Rewrite_DB", "Replicate_Do_Table", "Replicate_Ignore_Table",
                      "Replicate_Wild_Do_Table", "Replicate_Wild_Ignore_Table"})
        .has_value();
  }

  void require_passing(const std::set<TableName>& tables, bool accepts_database_filter) const {
    if (const auto filter = first_set({"Replicate_Ignore_Server_Ids", "Replicate_Do_Domain_Ids",
                                       "Replicate_Ignore_Domain_Ids"}))
      refuse(*filter, "may keep changes to any table");
    for (const TableName& table : tables) {
      std::optional<std::string> filter = against_database(table.database);
      if (!filter) filter = against_table(table.text());
      if (filter) refuse(*filter, "keeps changes to " + table.text());
    }
    const auto filter =
        first_set({"Binlog_Do_DB", "Binlog_Ignore_DB", "Replicate_Do_DB", "Replicate_Ignore_DB"});
    if (!filter || accepts_database_filter) return;
    refuse(*filter, "keeps a TRUNCATE or an ALTER whose session uses a filtered database",
           "; or, if the copied tables get none, add --with accept_binlog_filter");
  }

 private:
  using Name = std::optional<std::string>;

  [[noreturn]] void refuse(const std::string& filter, std::string_view effect,
                           std::string_view other_way = "") const {
    throw Error{fmt::format("{} on {} {} from the replica, so a cutover would lose that",
                            lower_case(filter), server_, effect),
                Fix{fmt::format("copy from the primary, or from a replica that gets everything{}",
                                other_way)}};
  }

  [[nodiscard]] std::string list(const std::string& filter) const {
    const auto found = lists_.find(filter);
    return found == lists_.end() ? "" : folded(found->second);
  }

  [[nodiscard]] std::string folded(const std::string& text) const {
    return ignores_case_ ? fold_case(text) : text;
  }

  [[nodiscard]] Name first_set(std::initializer_list<const char*> filters) const {
    for (const char* filter : filters) {
      if (!list(filter).empty()) return filter;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_text(const std::string& filter, const std::string& text) const {
    return ("," + list(filter) + ",").find(folded(text)) != std::string::npos;
  }

  [[nodiscard]] bool has(const std::string& filter, const std::string& name) const {
    return has_text(filter, "," + name + ",");
  }

  [[nodiscard]] static bool matches(const std::string& patterns, const std::string& name) {
    return std::ranges::any_of(split(patterns, ','),
                               [&](std::string_view pattern) { return is_like(name, pattern); });
  }

  [[nodiscard]] Name against_database(const std::string& database) const {
    // MySQL lists `(from,to)`, and MariaDB `from->to`.
    const std::string rewrites = "Replicate_Rewrite_DB";
    if (has_text(rewrites, "(" + database + ",") || has_text(rewrites, "," + database + "->"))
      return rewrites;
    for (const std::string step : {"Binlog", "Replicate"}) {
      const std::string only = step + "_Do_DB";
      const std::string ignored = step + "_Ignore_DB";
      if (list(only).empty() ? has(ignored, database) : !has(only, database))
        return list(only).empty() ? ignored : only;
    }
    return std::nullopt;
  }

  // In the servers' order. Some match wildcards in any case, so a doubt counts against the table.
  [[nodiscard]] Name against_table(const std::string& table) const {
    if (has("Replicate_Do_Table", table)) return std::nullopt;
    if (has("Replicate_Ignore_Table", table)) return "Replicate_Ignore_Table";
    if (matches(list("Replicate_Wild_Do_Table"), folded(table))) return std::nullopt;
    if (matches(fold_case(list("Replicate_Wild_Ignore_Table")), fold_case(table)))
      return "Replicate_Wild_Ignore_Table";
    return first_set({"Replicate_Do_Table", "Replicate_Wild_Do_Table"});
  }

  std::string server_;
  std::map<std::string, std::string> lists_;
  bool ignores_case_;
};

// MariaDB shows a reader the unnamed channel's filters by name. Any other kind leaves the replica's
// binlog behind what it counts as applied.
bool may_hide_filters(mysql::Connection& replica) {
  if (!replica.is_mariadb()) return true;
  const GtidSet applied = GtidSet::parse(replica.value("SELECT @@GLOBAL.gtid_slave_pos"));
  if (!GtidSet::parse(replica.value("SELECT @@GLOBAL.gtid_binlog_pos")).contains(applied))
    return true;
  const mysql::Rows set = replica.query(
      "SHOW GLOBAL VARIABLES WHERE Variable_name REGEXP '^replicate_(wild|do|ignore|rewrite)_' "
      "AND Value <> ''");
  const std::string named_channels = replica.value(
      "SELECT SUM(IF(VARIABLE_NAME = 'SLAVES_RUNNING', VARIABLE_VALUE, -(VARIABLE_VALUE = 'ON'))) "
      "> 0 FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME IN ('SLAVES_RUNNING', "
      "'SLAVE_RUNNING')");
  return !set.empty() || named_channels == "1";
}

// The replication channels that lead to `primary`. If none does so directly, any may.
std::vector<std::map<std::string, std::string>> channels_to(mysql::Connection& primary,
                                                            mysql::Connection& replica) try {
  auto channels = replica_status(replica);
  const std::string id = primary.value("SELECT @@GLOBAL.server_id");
  const auto is_other = [&](const auto& channel) { return channel.at("Source_Server_Id") != id; };
  if (!std::ranges::all_of(channels, is_other)) std::erase_if(channels, is_other);
  return channels;
} catch (const mysql::SqlError&) {
  if (!may_hide_filters(replica)) return {};
  throw Error{replica.name() + " may filter what it replicates, and hides from this user how",
              Fix{fmt::format("GRANT {} ON *.* to this user, or copy from the primary",
                              replica.is_mariadb() ? "SLAVE MONITOR" : "REPLICATION CLIENT")}};
}

std::map<std::string, std::string> binlog_filters(mysql::Connection& primary) try {
  const std::vector<std::string> status = mysql::log_status(primary);
  return {{"Binlog_Do_DB", status.at(2)}, {"Binlog_Ignore_DB", status.at(3)}};
} catch (const mysql::SqlError& error) {
  throw Error{error.what(), Fix{"GRANT REPLICATION CLIENT ON *.* to the user of --primary"}};
}

// The primary's tables count too, as a filter may have kept a whole table from the replica.
std::set<TableName> tables_on_either(const CopyOptions& options, Sides& sides) {
  const TableFilter& filter = options.move.filter;
  std::set<TableName> names;
  for (const mysql::ListedTable& table : mysql::TableList{sides.source(), filter}.tables()) {
    if (!table.is_view) names.insert(table.name);
  }
  const auto primary = mysql::open_server_source(options.primary.value(), {.stop = sides.stop()});
  require_all_visible(filter, *primary);
  for (const TableSummary& table : primary->tables(filter)) names.insert(table.name);
  return names;
}

void require_logging_all(mysql::Connection& replica) {
  const mysql::Variables settings = mysql::read_variables(replica);
  if (const std::string name = mysql::relay_setting(settings); settings[name] != "ON") {
    throw Error{fmt::format("{} has {}=OFF, so its primary's changes are not in its binlog",
                            replica.name(), name),
                Fix{"add " + name + " to its my.cnf and restart it, or copy from the primary"}};
  }
  if (!replica.is_mariadb() ||
      replica.value("SELECT @@GLOBAL.replicate_events_marked_for_skip") == "REPLICATE")
    return;
  throw Error{replica.name() + " leaves out the changes that are made under skip_replication",
              Fix{"copy from the primary, or from a replica that gets everything"}};
}

}  // namespace

void require_unfiltered(const CopyOptions& options, Sides& sides, mysql::Connection& primary) {
  mysql::Connection& replica = sides.source();
  require_logging_all(replica);
  const bool ignores_case = options.move.filter.ignore_case;
  std::vector<Filters> steps{Filters{primary.name(), binlog_filters(primary), ignores_case}};
  for (auto& channel : channels_to(primary, replica))
    steps.emplace_back(replica.name(), std::move(channel), ignores_case);

  std::set<TableName> tables;
  if (std::ranges::any_of(steps, &Filters::go_by_name)) tables = tables_on_either(options, sides);
  const FeedOptions feed = options.plan().options;
  for (const Filters& step : steps) step.require_passing(tables, feed.log.accept_binlog_filter);
}

}  // namespace tailrace::migrate
