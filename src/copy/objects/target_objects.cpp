#include "copy/objects/target_objects.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/digest.h"
#include "base/log.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/target_tables.h"

namespace tailrace::migrate {
namespace {

ObjectLedger::Key key_of(const ObjectId& id) { return {name_of(id.kind), id.name}; }

std::string digest_of(const StoredObject& object) {
  const ObjectContext& context = object.context;
  return sha256_hex(fmt::format("{} {} {} {} {} {}", context.sql_mode, context.client_charset,
                                context.collation, context.database_collation, context.time_zone,
                                object.sql));
}

}  // namespace

TargetObjects::TargetObjects(ObjectSession& session)
    : session_{session},
      ignores_case_{session.connection().value("SELECT @@lower_case_table_names") != "0"} {}

DatabaseContents& TargetObjects::contents(const std::string& database) {
  const auto found = contents_.find(database);
  if (found != contents_.end()) return found->second;
  return contents_[database] =
             list_contents(session_.connection(), ignores_case_ ? fold_case(database) : database);
}

bool TargetObjects::is_same_name(const std::string& a, const std::string& b) const {
  return ignores_case_ ? fold_case(a) == fold_case(b) : a == b;
}

StoredObject* TargetObjects::find(const ObjectId& id) {
  for (StoredObject& object : contents(id.name.database).objects) {
    if (object.id.kind != id.kind) continue;
    const std::string& name = object.id.name.table;
    if (is_routine(id.kind) || id.kind == ObjectKind::event
            ? fold_case(name) == fold_case(id.name.table)
            : is_same_name(name, id.name.table))
      return &object;
  }
  return nullptr;
}

bool TargetObjects::has_table(const TableName& name) {
  return std::ranges::any_of(contents(name.database).tables,
                             [&](const auto& table) { return is_same_name(table, name.table); });
}

std::string TargetObjects::shown_digest(StoredObject object) {
  return session_.read(object) ? digest_of(object) : "";
}

TargetObjects::State TargetObjects::state_of(const StoredObject& copy) {
  StoredObject* there = find(copy.id);
  if (there == nullptr) return State::missing;
  const ObjectLedger::Entries& entries = session_.ledger().entries();
  if (const auto entry = entries.find(key_of(copy.id)); entry != entries.end()) {
    // A table's default may name a sequence, so that is changed in place, by its row.
    const bool is_current =
        copy.id.kind == ObjectKind::sequence ||
        (entry->second.wanted == digest_of(copy) && entry->second.shown == shown_digest(*there));
    return is_current ? State::current : State::outdated;
  }
  if (!session_.read(*there)) return State::missing;
  const bool is_alike = !there->sql.empty() &&
                        respelled(*there, session_.flavor()).sql == copy.sql &&
                        there->context.sql_mode == copy.context.sql_mode;
  return is_alike ? State::alike : State::different;
}

std::vector<ObjectId> TargetObjects::ours() const {
  std::vector<ObjectId> ids;
  for (std::size_t kind = object_kind_names.size(); kind-- > 0;) {
    for (const TableName& name : session_.ledger().names_of(object_kind_names.at(kind)))
      ids.push_back({static_cast<ObjectKind>(kind), name});
  }
  return ids;
}

void TargetObjects::put(const StoredObject& copy, const ObjectPlan& plan) {
  const State state = state_of(copy);
  if (state == State::outdated && session_.is_shared()) return;
  if (state == State::outdated) drop(copy.id);
  if (state != State::outdated && state != State::missing) return;
  const std::string& database = copy.id.name.database;
  mysql::Connection& target = session_.connection();
  // A sequence comes before the tables, which would otherwise see to their database.
  const auto collation = plan.collations.find(database);
  if (collation != plan.collations.end() &&
      (copy.id.kind == ObjectKind::sequence || !mysql::has_database(target, database)))
    mysql::create_database(target, mysql::Dialect{target}, database, collation->second);
  ObjectLedger& ledger = session_.ledger();
  ledger.put(target, {{key_of(copy.id), {digest_of(copy), ""}}});
  try {
    session_.run(copy.sql, database, copy.context);
  } catch (const mysql::SqlError&) {
    forget(copy.id);
    throw;
  }
  const std::string shown = shown_digest({.id = copy.id});
  ledger.put(session_.connection(), {{key_of(copy.id), {digest_of(copy), shown}}});
  contents(database).objects.push_back({.id = copy.id});
}

bool TargetObjects::is_touched(const ObjectId& id) {
  const std::string& shown = session_.ledger().entries().at(key_of(id)).shown;
  return !shown.empty() && shown != shown_digest({.id = id});
}

void TargetObjects::drop(const ObjectId& id) {
  // Other tenants may have come to use it.
  if (const StoredObject* there = session_.is_shared() ? nullptr : find(id)) {
    const ObjectId gone = there->id;
    // MariaDB knows packages only in that mode.
    const bool is_package = id.kind == ObjectKind::package || id.kind == ObjectKind::package_body;
    (is_package ? session_.adopt({.sql_mode = "ORACLE"}) : session_.connection())
        .execute(fmt::format("DROP {} IF EXISTS {}", name_of(id.kind), mysql::quote_name(id.name)));
    std::erase_if(contents(id.name.database).objects, [&](const StoredObject& each) {
      return each.id == gone || (id.kind == ObjectKind::package &&
                                 each.id == ObjectId{ObjectKind::package_body, gone.name});
    });
  }
  forget(id);
}

void TargetObjects::forget(const ObjectId& id) {
  session_.ledger().remove(session_.connection(), key_of(id));
}

// A changefeed on the target takes a table of this name for an online change's, and passes it.
void TargetObjects::rehearse(const std::vector<PlannedObject*>& triggers) {
  const StoredObject& first = triggers.front()->copy;
  const TableName table{first.id.name.database, first.table};
  const TableName stage{table.database, fmt::format("_tailrace_{}_del", session_.job_id())};
  drop_rehearsal_tables();
  session_.ledger().put(session_.connection(), {{{ObjectLedger::rehearsal, stage}, {}}});
  std::optional<mysql::SqlError> failure;
  try {
    session_.connection().execute(
        fmt::format("CREATE TABLE {} LIKE {}", mysql::quote_name(stage), mysql::quote_name(table)));
  } catch (const mysql::SqlError& error) {
    failure = error;
  }
  for (PlannedObject* trigger : triggers) {
    if (failure) {
      trigger->block(std::string{"it could not be rehearsed: "} + failure->what(), "mend that");
      continue;
    }
    StoredObject trial = trigger->copy;
    trial.table = stage.table;
    try {
      session_.run(respelled(trial, session_.flavor()).sql, stage.database, trial.context);
    } catch (const mysql::SqlError& error) {
      trigger->block(error.what(), "mend that");
    }
    crash_point("during-rehearsal");
  }
  drop_rehearsal_tables();
}

void TargetObjects::drop_rehearsal_tables() {
  for (const TableName& table : session_.ledger().names_of(ObjectLedger::rehearsal)) {
    session_.connection().execute("DROP TABLE IF EXISTS " + mysql::quote_name(table));
    session_.ledger().remove(session_.connection(), {ObjectLedger::rehearsal, table});
  }
}

void TargetObjects::create_triggers(const ObjectPlan& plan) {
  ObjectLedger::Entries entries;
  for (const PlannedObject& object : plan.objects) {
    const StoredObject& copy = object.copy;
    if (!object.moves()) continue;
    if (copy.id.kind == ObjectKind::trigger) entries[key_of(copy.id)] = {};
    if (copy.status == StoredObject::Status::enabled)
      entries[{ObjectLedger::start, copy.id.name}] = {};
  }
  session_.ledger().put(session_.connection(), entries);
  for (const PlannedObject& object : plan.objects) {
    const StoredObject& copy = object.copy;
    if (!object.moves() || copy.id.kind != ObjectKind::trigger) continue;
    try {
      session_.run(copy.sql, copy.id.name.database, copy.context);
    } catch (const mysql::SqlError& error) {
      throw Error{copy.id.text() + " could not be created: " + error.what()};
    }
    crash_point("after-trigger");
  }
}

void TargetObjects::withdraw() {
  drop_rehearsal_tables();
  for (const TableName& name : session_.ledger().names_of(name_of(ObjectKind::trigger)))
    drop({ObjectKind::trigger, name});
  for (const TableName& name : session_.ledger().names_of(ObjectLedger::start))
    session_.ledger().remove(session_.connection(), {ObjectLedger::start, name});
}

// ALTER EVENT saves the session's account and settings with the event, so they must be its own.
void TargetObjects::start_event(const TableName& name) {
  StoredObject* event = find({ObjectKind::event, name});
  if (event != nullptr && session_.read(*event)) {
    session_.run(fmt::format("ALTER DEFINER = {} EVENT {} ENABLE", event->definer,
                             mysql::quote_name(name.table)),
                 name.database, event->context);
  } else {
    log::warn("the event {} was not started, as the target no longer has it", name.text());
  }
  session_.ledger().remove(session_.connection(), {ObjectLedger::start, name});
}

}  // namespace tailrace::migrate
