// A server lists no trigger, event or routine that a user may not see, and gives no sign of it.

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "copy/objects/object_plan.h"

namespace tailrace::migrate {
namespace {

// MariaDB keeps events and routines in tables that SELECT on everything opens.
std::optional<mysql::Rows> read_system_table(mysql::Connection& source, std::string_view table,
                                             const std::string& database) try {
  if (!source.is_mariadb()) return std::nullopt;
  return source.query(
      fmt::format("SELECT name FROM mysql.{} WHERE db = {}", table, mysql::quote_text(database)));
} catch (const mysql::SqlError&) {
  return std::nullopt;
}

struct Visibility {
  mysql::Connection& source;
  const mysql::Grants& grants;
  const CopyOptions& options;
  ObjectPlan& plan;
  const std::string& database;

  [[nodiscard]] bool has_object(const std::function<bool(const StoredObject&)>& test) const {
    return std::ranges::any_of(plan.objects, [&](const PlannedObject& object) {
      return object.stays.empty() && object.source.id.name.database == database &&
             test(object.source);
    });
  }

  [[nodiscard]] bool is_whole() const { return options.move.filter.watches({database, ""}); }

  [[nodiscard]] bool hides_views() const {
    return has_object([](auto& each) { return is_like_table(each.id.kind) && each.sql.empty(); });
  }

  [[nodiscard]] bool hides_triggers() const {
    if (options.leave.has_all(ObjectKind::trigger, database) ||
        grants.has("TRIGGER", {database, ""}))
      return false;
    return std::ranges::any_of(plan.names.tables, [&](const TableName& table) {
      return table.database == database && options.move.filter.watches(table) &&
             !grants.has("TRIGGER", table);
    });
  }

  [[nodiscard]] bool hides_events() const {
    if (!is_whole() || options.leave.has_all(ObjectKind::event, database) ||
        grants.has("EVENT", {database, ""}))
      return false;
    const std::optional<mysql::Rows> events = read_system_table(source, "event", database);
    if (!events) return true;
    bool is_any_wanted = false;
    for (const auto& row : *events) {
      plan.unread.push_back({ObjectKind::event, {database, row[0]}});
      is_any_wanted |= !options.leave.has(plan.unread.back());
    }
    return is_any_wanted;
  }

  // Whoever may run a database's routines can list them, but reads only its own.
  [[nodiscard]] bool hides_routines() const {
    if (has_object([](auto& each) { return is_routine(each.id.kind) && each.sql.empty(); }))
      return true;
    const bool may_need_any = is_whole() || has_object([](auto&) { return true; });
    if (!may_need_any || (options.leave.has_all(ObjectKind::function, database) &&
                          options.leave.has_all(ObjectKind::procedure, database)))
      return false;
    if (grants.has("EXECUTE", {database, ""}) || grants.has("ALTER ROUTINE", {database, ""}))
      return false;
    return source.is_mariadb() ? !read_system_table(source, "proc", database)
                               : !grants.has_global({"SELECT", "SHOW_ROUTINE"});
  }
};

}  // namespace

std::optional<Error> find_hidden(mysql::Connection& source, const mysql::Grants& grants,
                                 const CopyOptions& options, ObjectPlan& plan) {
  std::set<std::string> kinds;
  std::set<std::string> privileges;
  std::vector<std::string> databases;
  for (const std::string& database : plan.names.databases) {
    const Visibility view{source, grants, options, plan, database};
    const auto note = [&](bool is_hidden, const char* kind, const std::string& privilege) {
      if (!is_hidden) return;
      kinds.insert(kind);
      if (!privilege.empty()) privileges.insert(privilege);
      if (databases.empty() || databases.back() != database) databases.push_back(database);
    };
    note(view.hides_views(), "views", "SHOW VIEW");
    note(view.hides_triggers(), "triggers", "TRIGGER");
    note(view.hides_events(), "events", "EVENT");
    note(view.hides_routines(), "routines", "");
  }
  if (kinds.empty()) return std::nullopt;

  const auto joined = [](const std::set<std::string>& words, std::string_view separator) {
    return join(std::vector<std::string>{words.begin(), words.end()}, separator);
  };
  std::string fix;
  if (!privileges.empty()) {
    fix =
        grants.grant_sql(joined(privileges, ", "), databases.size() == 1 ? databases[0] : "") + " ";
  }
  if (kinds.contains("routines")) {
    fix += fmt::format("GRANT {} TO {}; ",
                       source.is_mariadb() ? "SELECT ON mysql.proc" : "SHOW_ROUTINE ON *.*",
                       grants.account());
  }
  return Error{fmt::format("{} hides from this user any {} of {}{}, which would be left behind",
                           source.name(), joined(kinds, " and "), databases[0],
                           databases.size() == 1 ? "" : " and other databases"),
               Fix{fix + "or add --leave " + joined(kinds, ",")}};
}

}  // namespace tailrace::migrate
