#include "copy/objects/object_plan.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "copy/objects/object_catalog.h"

namespace tailrace::migrate {
namespace {

constexpr std::string_view not_selected = "the copy does not take its whole database";

// pt-online-schema-change and LHM mirror a table's changes with these.
bool is_online_change_trigger(const ObjectId& id) {
  return id.kind == ObjectKind::trigger &&
         (id.name.table.starts_with("pt_osc_") || id.name.table.starts_with("lhmt_"));
}

// gh-ost writes a heartbeat to `_t_ghc` for as long as it runs, and a killed one leaves that table.
bool has_recent_heartbeat(mysql::Connection& source, const TableName& table) try {
  return source.value("SELECT MAX(last_update) > NOW() - INTERVAL 1 MINUTE FROM " +
                      mysql::quote_name(table)) == "1";
} catch (const mysql::SqlError&) {
  return false;
}

Error online_change_of(const TableName& table, const std::string& otherwise) {
  return Error{"an online schema change of " + table.text() + " is under way on the source",
               Fix{"let it end" + otherwise}};
}

}  // namespace

void PlannedObject::block(std::string_view why, const std::string& fix) {
  if (blocker) return;
  blocker = Error{fmt::format("{} cannot be moved: {}", source.id.text(), why),
                  Fix{fix + (fix.ends_with(';') ? "" : ";") + " or add " + leave_flag(source.id)}};
}

std::vector<Error> ObjectPlan::blockers() const {
  std::vector<Error> found;
  if (hidden) found.push_back(*hidden);
  std::map<std::string, std::pair<std::size_t, std::size_t>> alike;  // The first's place, a count.
  for (const PlannedObject& object : objects) {
    if (!object.blocker) continue;
    const std::string& fix = object.blocker->fix().text;
    const std::string_view cause = object.blocker->what();
    const std::string key = std::string{cause.substr(object.source.id.text().size())} +
                            fix.substr(0, fix.size() - leave_flag(object.source.id).size());
    if (alike.try_emplace(key, found.size(), 0).first->second.second++ == 0)
      found.push_back(*object.blocker);
  }
  for (const auto& [key, group] : alike) {
    Error& first = found[group.first];
    if (group.second == 1) continue;
    first = Error{fmt::format("{} (nor can {} more)", first.what(), group.second - 1), first.fix()};
  }
  return found;
}

SourceObjects::SourceObjects(const CopyOptions& options, const mysql::ServerAddress& address,
                             mysql::Connection& target, const std::stop_token& stop)
    : options_{options},
      stop_{stop},
      server_{address, address.timeout * 6, stop},
      grants_{server_},
      dialect_{target},
      target_flavor_{target.flavor()},
      is_target_{mysql::server_of(server_) == mysql::server_of(target)},
      definer_{options.definer == "CURRENT_USER"
                   ? mysql::quote_account(target.value("SELECT CURRENT_USER()"))
                   : options.definer} {}

ObjectPlan SourceObjects::plan() {
  const TableFilter& filter = options_.move.filter;
  ObjectPlan plan{
      .names = {.renames = &options_.move.target.renames, .ignores_case = filter.ignore_case}};
  for (const auto& row : server_.query(
           "SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA")) {
    if (!filter.may_watch_in(row[0])) continue;
    list(row[0], plan);
    plan.collations[plan.names.database_of(row[0])] = row[1];
  }
  std::ranges::stable_sort(plan.objects, {}, [](const auto& each) { return each.source.id.kind; });
  for (PlannedObject& object : plan.objects) read(object, plan);
  add_what_is_needed(plan);
  block_dashed_uuids(plan);
  ask_primary_for_status(plan);
  plan.hidden = find_hidden(server_, grants_, options_, plan);
  return plan;
}

// Only a pattern of nothing but stars matches the empty name.
bool SourceObjects::is_whole(const std::string& database) const {
  return options_.move.filter.watches({database, ""});
}

void SourceObjects::list(const std::string& database, ObjectPlan& plan) {
  const TableFilter& filter = options_.move.filter;
  DatabaseContents contents = list_contents(server_, database);
  plan.names.databases.insert(database);
  for (const std::string& table : contents.tables) {
    plan.names.tables.insert({database, table});
    if (!is_shadow(table) || !table.ends_with("_ghc")) continue;
    const TableName changed{database, table.substr(1, table.size() - 5)};
    if (filter.watches(changed) && has_recent_heartbeat(server_, {database, table}))
      plan.online_change = online_change_of(changed, "");
  }
  for (StoredObject& found : contents.objects) {
    const ObjectId id = found.id;
    const TableName table{database, found.table};
    if (is_like_table(id.kind)) plan.names.tables.insert(id.name);
    if (is_routine(id.kind)) plan.names.routines.insert({database, fold_case(id.name.table)});
    if (id.kind == ObjectKind::trigger && !filter.watches(table)) {
      plan.unread.push_back(id);
      continue;
    }
    PlannedObject& object = plan.objects.emplace_back(PlannedObject{.source = std::move(found)});
    object.copy.id = {id.kind, plan.names.name_for(object.source)};
    if (options_.leave.has(id)) {
      object.stays = "--leave names it";
      object.is_left = true;
    } else if (is_online_change_trigger(id)) {
      object.stays = "it belongs to an online schema change";
    } else if (is_target_ && object.copy.id == id && id.kind != ObjectKind::trigger) {
      object.stays = "the target is the same database";
    } else if (is_like_table(id.kind) ? filter.judge(id.name) == TableFilter::Verdict::unwatched
                                      : id.kind != ObjectKind::trigger && !is_whole(database)) {
      object.stays = filter.excludes(id.name) ? "exclude_tables names it" : not_selected;
    }
    // Whoever leaves all triggers has not said that this change is dead.
    if (is_online_change_trigger(id) &&
        (!options_.leave.has(id) || options_.leave.has_all(id.kind, database))) {
      plan.online_change =
          online_change_of(table, "; if it has died, drop its triggers, such as " + id.name.text());
    }
  }
}

void SourceObjects::read(PlannedObject& object, const ObjectPlan& plan) {
  if (!object.stays.empty()) return;
  StoredObject& source = object.source;
  if (!read_definition(server_, source)) {
    object.stays = "it has just been dropped";
  } else if (source.is_broken) {
    object.stays = "it is broken on the source";
  } else if (source.is_over && !source.is_preserved) {
    object.stays = "its time has passed";
  }
  if (!object.stays.empty() || source.sql.empty()) return;
  try {
    const ObjectTranslator translator{plan.names, &dialect_, server_.flavor(), target_flavor_,
                                      definer_};
    TranslatedObject translation = translator.translate(source);
    object.copy = std::move(translation.copy);
    object.names = std::move(translation.names);
  } catch (const Error& error) {
    return object.block(error.what(), "make it anew on the source without that");
  }
  if (object.names.unclear) {
    object.block("it has the name " + *object.names.unclear +
                     " where that may or may not be the renamed table",
                 "do without that rename");
  }
  if (object.names.in_string) {
    object.notes.push_back("a string in it has the old name " + *object.names.in_string +
                           ", and is not changed");
  }
}

// Of a database that is not taken whole, the routines and sequences come that the rest names.
void SourceObjects::add_what_is_needed(ObjectPlan& plan) {
  std::set<std::string> named;
  std::set<std::string> searched;
  for (const PlannedObject& object : plan.objects) {
    named.insert(object.names.mentioned.begin(), object.names.mentioned.end());
    if (object.source.id.kind == ObjectKind::sequence && object.stays == not_selected)
      searched = plan.names.databases;
  }
  for (const std::string& database : searched) {
    for (const auto& row :
         server_.query("SELECT TABLE_NAME, COLUMN_DEFAULT FROM information_schema.COLUMNS WHERE "
                       "COLUMN_DEFAULT LIKE '%val(%' AND TABLE_SCHEMA = " +
                       mysql::quote_text(database))) {
      if (!options_.move.filter.watches({database, row[0]})) continue;
      const mysql::SqlContext context;
      named.merge(rename_in_body({row[1], context}, {.id = {.name = {database, ""}}}, plan.names)
                      .mentioned);
    }
  }
  for (bool has_added = true; std::exchange(has_added, false);) {
    for (PlannedObject& object : plan.objects) {
      const ObjectId& id = object.source.id;
      if (object.stays != not_selected || id.kind >= ObjectKind::view ||
          !named.contains(fold_case(id.name.table)))
        continue;
      object.stays.clear();
      read(object, plan);
      named.insert(object.names.mentioned.begin(), object.names.mentioned.end());
      has_added = true;
    }
  }
}

// A replica shows each of its primary's events as disabled.
void SourceObjects::ask_primary_for_status(ObjectPlan& plan) {
  std::optional<mysql::Connection> primary;
  for (PlannedObject& event : plan.objects) {
    if (!event.moves() || event.source.status != StoredObject::Status::disabled_on_replica)
      continue;
    if (!options_.primary) {
      event.notes.emplace_back("it arrives disabled, as replication has disabled it on the source");
      continue;
    }
    if (!primary) primary.emplace(*options_.primary, options_.primary->timeout, stop_);
    const TableName& name = event.source.id.name;
    const mysql::Rows found = primary->query(fmt::format(
        "SELECT STATUS FROM information_schema.EVENTS WHERE EVENT_SCHEMA = {} AND EVENT_NAME = {}",
        mysql::quote_text(name.database), mysql::quote_text(name.table)));
    if (found.empty()) {
      event.block("this user cannot see on " + primary->name() + " whether it is enabled",
                  "there, run " + mysql::Grants{*primary}.grant_sql("EVENT", name.database));
    } else if (found[0][0] == "ENABLED") {
      event.copy.status = StoredObject::Status::enabled;
    }
  }
}

}  // namespace tailrace::migrate
