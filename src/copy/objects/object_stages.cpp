#include "copy/objects/object_stages.h"

#include "base/log.h"
#include "copy/objects/object_report.h"
#include "copy/objects/sequences.h"

namespace tailrace::migrate {

ObjectPlan plan_objects(const CopyOptions& options, const mysql::ServerAddress& source,
                        std::uint64_t job_id, const std::stop_token& stop) {
  ObjectSession session{options.move.target, job_id, stop};
  SourceObjects objects{options, source, session.connection(), stop};
  ObjectPlan plan = objects.plan();
  if (!plan.hidden) {
    std::vector<ObjectId> known = plan.unread;
    for (const PlannedObject& object : plan.objects) known.push_back(object.source.id);
    options.leave.require_matches(known);
  }
  session.ledger().load(session.connection());
  TargetObjects target{session};
  check_objects(plan, objects.connection(), target, options);
  return plan;
}

void begin_objects(const CopyOptions& options, const mysql::ServerAddress& source,
                   std::uint64_t job_id, const std::stop_token& stop) {
  const ObjectPlan plan = plan_objects(options, source, job_id, stop);
  tell_notes(plan);
  if (const std::optional<Error> blocker = first_blocker(plan)) {
    if (options.cuts_over) throw Error{*blocker};
    log::warn("there will be no cutover while {}", describe(*blocker));
  }
  if (plan.objects.empty()) return;
  ObjectSession session{options.move.target, job_id, stop};
  create_sequences(plan, session);
}

void follow_sequences(const CopyOptions& options, std::uint64_t job_id,
                      const std::stop_token& stop) {
  ObjectSession session{options.move.target, job_id, stop};
  SourceObjects source{options, options.move.choose_source(stop), session.connection(), stop};
  create_sequences(source.plan(), session);
}

void make_way_for(const std::vector<TableName>& tables, const mysql::Target& target,
                  mysql::Connection& connection, std::uint64_t job_id,
                  const std::stop_token& stop) {
  ObjectLedger ledger{job_id};
  ledger.load(connection);
  std::vector<ObjectId> in_the_way;
  for (const TableName& table : tables) {
    for (const ObjectKind kind : {ObjectKind::view, ObjectKind::sequence}) {
      const TableName name = target.renames.of(table);
      if (ledger.entries().contains({name_of(kind), name})) in_the_way.push_back({kind, name});
    }
  }
  if (in_the_way.empty()) return;
  ObjectSession session{target, job_id, stop};
  session.take_turn([&] {
    TargetObjects objects{session};
    for (const ObjectId& id : in_the_way) objects.drop(id);
  });
}

// No stop cuts these two short.

void withdraw_objects(const mysql::Target& target, std::uint64_t job_id, bool was_cut_over) try {
  ObjectSession session{target, job_id, {}};
  session.take_turn([&] {
    TargetObjects objects{session};
    objects.withdraw();
    for (const ObjectId& id : objects.ours()) {
      if (was_cut_over && id.kind == ObjectKind::event) objects.drop(id);
    }
  });
} catch (const Error& error) {
  throw Error{std::string{"the triggers of an unfinished cutover may still be on the target: "} +
                  error.what(),
              Fix{"run this again, which drops them before it copies another row"}};
}

void start_events(const mysql::Target& target, std::uint64_t job_id) try {
  ObjectSession session{target, job_id, {}};
  session.take_turn([&] {
    TargetObjects objects{session};
    const std::vector<TableName> events = session.ledger().names_of(ObjectLedger::start);
    for (const TableName& event : events) objects.start_event(event);
    if (!events.empty()) log::info("enabled the target's events: {}", listed(events));
  });
} catch (const Error& error) {
  throw Error{std::string{"the cutover stands, but the target's events are not all enabled: "} +
                  error.what(),
              Fix{"mend that and run this again, which only enables them"}};
}

void warn_of_waiting_events(mysql::Connection& target, std::uint64_t job_id) {
  ObjectLedger ledger{job_id};
  ledger.load(target);
  const std::vector<TableName> events = ledger.names_of(ObjectLedger::start);
  if (!events.empty())
    log::warn("these events are not yet enabled on the target: {}", listed(events));
}

}  // namespace tailrace::migrate
