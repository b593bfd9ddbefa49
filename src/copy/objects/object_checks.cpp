// What can be known about an object on the target without creating it.

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/target_tables.h"
#include "copy/objects/target_objects.h"

namespace tailrace::migrate {
namespace {

std::vector<std::string> privileges_to_make(ObjectKind kind) {
  if (kind == ObjectKind::sequence) return {"CREATE", "INSERT", "DROP"};
  if (kind == ObjectKind::view) return {"CREATE VIEW", "SHOW VIEW", "DROP"};
  if (kind == ObjectKind::trigger) return {"TRIGGER", "CREATE", "DROP"};
  if (kind == ObjectKind::event) return {"EVENT"};
  return {"CREATE ROUTINE", "ALTER ROUTINE"};
}

// What its definer needs before its body even begins.
std::string privilege_to_run(ObjectKind kind) {
  if (kind == ObjectKind::view) return "";  // That depends on its tables, so it is rehearsed.
  return kind == ObjectKind::trigger ? "TRIGGER" : kind == ObjectKind::event ? "EVENT" : "EXECUTE";
}

struct Account {
  bool is_missing = false;
  std::optional<mysql::Grants> grants;  // Unless they are hidden from this user.
};

Account look_up_account(mysql::Connection& server, const std::string& name) try {
  return {.grants = mysql::Grants{server, name}};
} catch (const mysql::SqlError& error) {
  return {.is_missing = error.is({refusal::no_such_account})};
}

std::string system_offset(mysql::Connection& server) {
  return server.value(
      "SELECT TIME_FORMAT(TIMEDIFF(CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', 'SYSTEM'), "
      "UTC_TIMESTAMP()), '%H:%i')");
}

class ObjectChecker {
 public:
  ObjectChecker(ObjectPlan& plan, mysql::Connection& source, TargetObjects& target,
                const CopyOptions& options)
      : plan_{plan}, source_{source}, target_{target}, options_{options}, grants_{server()} {
    const auto progress = mysql::read_progress(server(), target.session().job_id());
    has_begun_ = progress && progress->sequence != 0;
    distrusts_creators_ = server().value(
                              "SELECT @@GLOBAL.log_bin AND NOT "
                              "@@GLOBAL.log_bin_trust_function_creators") == "1";
  }

  void check(PlannedObject& object) {
    const ObjectKind kind = object.copy.id.kind;
    if (kind < ObjectKind::function && !server().is_mariadb())
      return object.block("MySQL has no " + name_of(kind), "move it to MariaDB");
    if (kind == ObjectKind::event) fit_time_zone(object);
    if (!claimed_.insert(object.copy.id).second)
      return object.block("another goes to " + object.copy.id.name.text(),
                          "keep their databases apart");
    if (!is_to_be_made(object)) return;
    check_grants(object);
    if (kind == ObjectKind::sequence) return;
    check_words(object);
    check_definer(object);
    if (kind == ObjectKind::view) check_tables(object);
    if (source_.flavor() != server().flavor() || source_.version() != server().version())
      check_calls(object);
  }

  void note_schedulers() {
    const auto runs = [](const PlannedObject& each) {
      return each.moves() && each.copy.status == StoredObject::Status::enabled;
    };
    if (std::ranges::none_of(plan_.objects, runs)) return;
    const auto is_on = [](mysql::Connection& each) {
      return each.value("SELECT @@GLOBAL.event_scheduler") == "ON";
    };
    const bool runs_on_source = is_on(source_);
    if (runs_on_source) {
      plan_.notes.emplace_back(
          "the source's events go on running there, during the cutover and after it: let --lock "
          "disable them, or SET GLOBAL event_scheduler = OFF");
    }
    if (runs_on_source == is_on(server()) || (!runs_on_source && options_.primary)) return;
    plan_.notes.emplace_back(
        runs_on_source ? "events will not run on the target until its event_scheduler is ON"
                       : "enabled events will run on the target, whose event_scheduler is ON, "
                         "although the source's is not");
  }

 private:
  mysql::Connection& server() { return target_.session().connection(); }

  // Nothing that they may use is replaced, and nothing is made that would act on their rows. False
  // if the object is settled by that.
  bool fits_other_tenants(PlannedObject& object, TargetObjects::State state) {
    using enum TargetObjects::State;
    const StoredObject& copy = object.copy;
    if (copy.id.kind >= ObjectKind::trigger && state != missing) {
      object.stays = "the target has its own of that name, for all tenants";
    } else if (copy.id.kind == ObjectKind::trigger) {
      object.block("it would fire for other tenants' rows too",
                   fmt::format("create it on the target, and {}", mysql::guard_the_trigger));
    } else if (copy.id.kind == ObjectKind::event) {
      object.block("it would act on other tenants' rows too", "create it on the target");
    } else if (state == outdated || state == different) {
      object.block("the target has another of that name, which other tenants may use",
                   "make the two equal");
    } else if (state == missing && needs_other_collation(copy)) {
      object.block("its database would need another collation for a moment",
                   "create it on the target");
    }
    return object.moves();
  }

  bool needs_other_collation(const StoredObject& copy) {
    const std::string& wanted = copy.context.database_collation;
    return !wanted.empty() &&
           !server()
                .query(fmt::format(
                    "SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {} "
                    "AND DEFAULT_COLLATION_NAME <> {}",
                    mysql::quote_text(copy.id.name.database), mysql::quote_text(wanted)))
                .empty();
  }

  bool is_to_be_made(PlannedObject& object) {
    using enum TargetObjects::State;
    const ObjectId& id = object.copy.id;
    const TargetObjects::State state = target_.state_of(object.copy);
    if (options_.move.target.is_shared() && !fits_other_tenants(object, state)) return false;
    // Once the copy has begun, that table may be one that the feed is about to drop.
    if (is_like_table(id.kind) && !has_begun_ && target_.has_table(id.name)) {
      object.block("the target has a table " + id.name.text(), "drop that");
    } else if (state == different || (state == alike && id.kind == ObjectKind::trigger)) {
      object.block("the target has another of that name", "drop " + id.text() + " there");
    } else if (state == alike && target_.find(id)->status == StoredObject::Status::enabled) {
      object.block("it already runs on the target", "disable or drop it there");
    }
    return !object.blocker && state != alike;
  }

  void check_grants(PlannedObject& object) {
    const StoredObject& copy = object.copy;
    const std::string& database = copy.id.name.database;
    const auto ask = [&](const std::string& privileges, const std::string& on) {
      object.block("the target's user lacks " + privileges, grants_.grant_sql(privileges, on));
    };
    std::vector<std::string> lacking = privileges_to_make(copy.id.kind);
    std::erase_if(lacking, [&](const auto& each) { return grants_.has(each, {database, ""}); });
    if (!lacking.empty()) ask(join(lacking, ", "), database);
    if (!copy.definer.empty() && copy.definer != grants_.account() && !may_set_definer()) {
      object.block("the target's user may not create it for its definer " + copy.definer,
                   grants_.grant_sql(definer_privilege(), "") + " or add --definer CURRENT_USER");
    }
    const bool is_watched =
        copy.id.kind == ObjectKind::trigger || copy.id.kind == ObjectKind::function;
    if (!distrusts_creators_ || !is_watched) return;
    const std::string trust = "on the target, SET GLOBAL log_bin_trust_function_creators = 1";
    if (copy.is_undeclared) {
      object.block(
          "a target with a binlog takes no function that is not declared DETERMINISTIC, "
          "NO SQL or READS SQL DATA",
          trust);
    } else if (!grants_.has_global({"SUPER"})) {
      object.block("the target has a binlog, and its user lacks SUPER", trust);
    }
  }

  std::string definer_privilege() {
    if (server().is_mariadb()) return "SET USER";
    return server().version() >= 80200 ? "SET_ANY_DEFINER" : "SET_USER_ID";
  }

  bool may_set_definer() { return grants_.has_global({"SUPER", definer_privilege()}); }

  // On MySQL, only an account with SYSTEM_USER may name another that has it, as root does.
  void check_system_definer(PlannedObject& object) {
    const std::string& definer = object.copy.definer;
    if (server().is_mariadb() || definer.empty() || definer == grants_.account() ||
        grants_.has_global({"SYSTEM_USER"})) {
      return;
    }
    if (!accounts_.contains(definer)) accounts_[definer] = look_up_account(server(), definer);
    const Account& account = accounts_[definer];
    if (account.grants ? !account.grants->has_global({"SYSTEM_USER"})
                       : account.is_missing || definer != "`root`@`localhost`") {
      return;
    }
    object.block(
        "its definer " + definer + " has SYSTEM_USER on the target, and this user has not",
        "GRANT SYSTEM_USER ON *.* TO " + grants_.account() + "; or give it another with --definer");
  }

  // The server would create it, and fail each use. One that fails so on the source moves as it is.
  void check_definer(PlannedObject& object) {
    check_system_definer(object);
    const StoredObject& copy = object.copy;
    if (!copy.runs_as_definer || copy.definer.empty() || copy.definer == grants_.account()) return;
    if (!accounts_.contains(copy.definer))
      accounts_[copy.definer] = look_up_account(server(), copy.definer);
    const Account& account = accounts_[copy.definer];
    const std::string privilege = privilege_to_run(copy.id.kind);
    const bool is_unable = account.grants && !account.grants->has_roles() && !privilege.empty() &&
                           !account.grants->has(privilege, {copy.id.name.database, copy.table});
    if (!account.is_missing && !is_unable) return;
    if (copy.definer == object.source.definer && look_up_account(source_, copy.definer).is_missing)
      return object.notes.push_back("its definer " + copy.definer +
                                    " is missing on the source too");
    if (account.is_missing) return block_for_definer(object);
    object.block(fmt::format("its definer {} lacks {} on the target", copy.definer, privilege),
                 account.grants->grant_sql(privilege, copy.id.name.database));
  }

  void check_words(PlannedObject& object) {
    try {
      const auto error = target_.session().parse(object.copy);
      if (error && error->is({refusal::syntax, refusal::no_such_variable}))
        object.block(error->what(), "rewrite it on the source, in words that both servers take");
    } catch (const mysql::SqlError& error) {
      object.block(error.what(), object.copy.context.time_zone.empty()
                                     ? "make it anew on the source, under another sql_mode"
                                     : "see that the target has its sql_mode and its time zone");
    }
  }

  void check_tables(PlannedObject& view) {
    for (const TableName& table : view.names.tables) {
      const auto planned = std::ranges::find_if(plan_.objects, [&](const PlannedObject& each) {
        return is_like_table(each.source.id.kind) && each.source.id.name == table;
      });
      if (planned != plan_.objects.end() ? planned->stays.empty()
                                         : options_.move.filter.watches(table))
        continue;
      const TableName there = plan_.names.table_of(table);
      if (mysql::try_table(server(), there) != mysql::Access::missing) continue;
      view.block("it reads " + table.text() + ", which is not copied",
                 "copy that too, or create " + there.text() + " on the target");
    }
  }

  // A function that the target lacks would pass for a stored one, until the body runs.
  void check_calls(PlannedObject& object) {
    for (const std::string& name : object.names.calls) {
      if (!is_missing_.contains(name)) is_missing_[name] = is_only_on_source(name);
      if (!is_missing_[name]) continue;
      const TableName stored{object.copy.id.name.database, name};
      if (target_.find({ObjectKind::function, stored}) != nullptr ||
          plan_.names.routines.contains({object.source.id.name.database, name}))
        continue;
      object.block("the target has no function " + name,
                   "create the function " + stored.text() + " there");
    }
  }

  bool is_only_on_source(const std::string& function) {
    if (function == "nextval" || function == "lastval" || function == "setval")
      return source_.is_mariadb() && !server().is_mariadb();
    const std::string call = "SELECT " + function + "()";
    const auto here = try_prepare(source_, call);
    if (here && !here->is({refusal::wrong_argument_count})) return false;
    const auto there = try_prepare(server(), call);
    return there && there->is({refusal::no_such_routine, mysql::Refusal::database_denied,
                               refusal::routine_denied});
  }

  // SYSTEM is each server's own zone, and its name need not be one that the other knows.
  void fit_time_zone(PlannedObject& event) {
    if (event.copy.context.time_zone != "SYSTEM") return;
    const std::string offset = system_offset(source_);
    if (offset == system_offset(server())) return;
    event.copy.context.time_zone = offset.starts_with('-') ? offset : "+" + offset;
    event.notes.push_back("its time zone becomes " + event.copy.context.time_zone +
                          ", which the source's system has now and the target's has not");
  }

  ObjectPlan& plan_;
  mysql::Connection& source_;
  TargetObjects& target_;
  const CopyOptions& options_;
  mysql::Grants grants_;
  bool has_begun_ = false;
  bool distrusts_creators_ = false;
  std::set<ObjectId> claimed_;
  std::map<std::string, Account> accounts_;
  std::map<std::string, bool> is_missing_;  // By the functions' names.
};

}  // namespace

void block_for_definer(PlannedObject& object) {
  object.block("the target has no account " + object.copy.definer + ", which it runs as",
               "create that account there, with its grants; or name another with --definer");
}

void check_objects(ObjectPlan& plan, mysql::Connection& source, TargetObjects& target,
                   const CopyOptions& options) {
  if (std::ranges::none_of(plan.objects, &PlannedObject::moves)) return;
  ObjectChecker checker{plan, source, target, options};
  for (PlannedObject& object : plan.objects) {
    if (object.moves()) checker.check(object);
  }
  checker.note_schedulers();
}

}  // namespace tailrace::migrate
