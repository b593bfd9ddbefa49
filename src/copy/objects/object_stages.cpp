// What is done about objects while no ObjectMover runs, or beside it.

#include "base/log.h"
#include "copy/objects/object_mover.h"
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
  session.take_turn([&] {
    TargetObjects target{session};
    create_sequences(plan, target);
  });
}

bool make_way_for(const TableName& table, const CopyOptions& options,
                  const mysql::ServerAddress& source, std::uint64_t job_id,
                  const std::stop_token& stop) {
  ObjectSession session{options.move.target, job_id, stop};
  bool has_changed = false;
  session.take_turn([&] {
    TargetObjects target{session};
    for (const ObjectId& id : target.ours()) {
      if (!is_like_table(id.kind) || id.name != options.move.target.renames.of(table)) continue;
      target.drop(id);
      has_changed = true;
    }
    if (has_changed || session.flavor() != Flavor::mariadb) return;
    has_changed =
        create_sequences(SourceObjects{options, source, session.connection(), stop}.plan(), target);
  });
  return has_changed;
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

}  // namespace tailrace::migrate
