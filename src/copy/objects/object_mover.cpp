#include "copy/objects/object_mover.h"

#include <fmt/core.h>

#include <thread>

#include "base/log.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/objects/object_report.h"
#include "copy/objects/sequences.h"
#include "copy/table_state.h"

namespace tailrace::migrate {
namespace {

constexpr Duration object_look_period = std::chrono::seconds{10};
constexpr Duration blocked_look_period = std::chrono::seconds{1};
constexpr int most_object_attempts = 4;

std::string text_of(const StoredObject& copy) {
  return fmt::format("{} {} {} {}\n", copy.id.text(), copy.context.sql_mode, copy.context.time_zone,
                     copy.sql);
}

std::string fingerprint_of(const ObjectPlan& plan) {
  std::string text;
  for (const PlannedObject& object : plan.objects) {
    if (object.stays.empty()) text += text_of(object.copy);
  }
  return text;
}

// A --lock may disable the source's events, which is no reason to leave them so on the target.
void keep_event_status(ObjectPlan& plan, const ObjectPlan& before) {
  for (PlannedObject& event : plan.objects) {
    if (event.source.id.kind != ObjectKind::event || event.source.is_over) continue;
    for (const PlannedObject& earlier : before.objects) {
      if (earlier.source.id == event.source.id &&
          earlier.copy.status == StoredObject::Status::enabled)
        event.copy.status = StoredObject::Status::enabled;
    }
  }
}

std::optional<mysql::SqlError> try_view(mysql::Connection& server, const TableName& view) {
  return try_prepare(server, "SELECT 1 FROM " + mysql::quote_name(view));
}

}  // namespace

ObjectMover::ObjectMover(const CopyOptions& options, const mysql::ServerAddress& source,
                         std::uint64_t job_id, PositionWaiters& waiters, std::stop_token stop)
    : options_{options},
      address_{source},
      job_id_{job_id},
      waiters_{waiters},
      stop_{std::move(stop)} {}

// The source may be in the midst of a migration, or the feed may not have applied one yet. So a
// failure counts only if it comes again after the feed has caught up.
std::optional<Error> ObjectMover::prepare() {
  next_look_ = {};
  blocker_.reset();
  const Deadline began = Steady::now();
  obstacle_ = Error{"the source's objects or their tables keep changing",
                    Fix{"cut over once the application's migrations have ended"}};
  session_.emplace(options_.move.target, job_id_, stop_);
  source_.emplace(options_, address_, session_->connection(), stop_);
  std::string last_failure;
  for (int attempt = 0; attempt < most_object_attempts; ++attempt) {
    ObjectPlan plan = source_->plan();
    if (plan.online_change) {
      obstacle_ = plan.online_change;
      break;
    }
    const std::optional<Error> failure = bring_over(std::move(plan));
    if (!failure) obstacle_.reset();
    if (failure && last_failure == failure->what()) blocker_ = failure;
    if (!failure || blocker_) break;
    last_failure = failure->what();
    const Coordinate end{mysql::log_end(source_->connection())};
    if (!waiters_.await(end, Steady::now() + options_.max_pause, stop_)) break;
  }
  // A look at thousands of tables must not keep the source busy.
  const Duration rest = obstacle_ ? blocked_look_period : object_look_period;
  next_look_ = Steady::now() + std::max<Duration>(rest, 10 * (Steady::now() - began));
  return stay_prepared();
}

std::optional<Error> ObjectMover::stay_prepared() {
  if (Steady::now() >= next_look_) return prepare();
  if (blocker_) throw WrongTarget{blocker_->what(), blocker_->fix()};
  return obstacle_;
}

std::optional<Error> ObjectMover::bring_over(ObjectPlan plan) {
  plan_ = std::move(plan);
  planned_ = fingerprint_of(plan_);
  if (plan_.hidden) return plan_.hidden;
  session_->take_turn([&] {
    TargetObjects target{*session_};
    remove_unwanted(target);
    check_objects(plan_, source_->connection(), target, options_);
    for (PlannedObject& object : plan_.objects) {
      const ObjectKind kind = object.source.id.kind;
      if (!object.moves() || kind == ObjectKind::view || kind == ObjectKind::trigger) continue;
      try {
        target.put(object.copy, plan_);
      } catch (const mysql::SqlError& error) {
        object.block(error.what(), "mend that");
      }
    }
    create_views(target);
    rehearse_triggers(target);
  });
  tell_notes(plan_);
  return first_blocker(plan_);
}

void ObjectMover::remove_unwanted(TargetObjects& target) {
  std::map<ObjectId, const PlannedObject*> planned;
  for (const PlannedObject& object : plan_.objects) planned[object.copy.id] = &object;
  std::vector<ObjectId> unwanted;
  for (const ObjectId& id : target.ours()) {
    const auto found = planned.find(id);
    if (found != planned.end() && found->second->stays.empty()) continue;
    const bool is_left = found != planned.end() ? found->second->is_left : options_.leave.has(id);
    // A table's default may name a sequence, and what was mended by hand is its mender's.
    if (is_left && (id.kind == ObjectKind::sequence || target.is_touched(id))) {
      target.forget(id);
    } else {
      unwanted.push_back(id);
    }
  }
  for (const ObjectId& id : unwanted) target.drop(id);
}

// A view needs the views that it reads, so each round makes those that it can.
void ObjectMover::create_views(TargetObjects& target) {
  std::map<PlannedObject*, std::optional<mysql::SqlError>> failures;
  for (PlannedObject& object : plan_.objects) {
    if (object.moves() && object.source.id.kind == ObjectKind::view) failures[&object];
  }
  for (bool has_made = true; std::exchange(has_made, false);) {
    for (auto view = failures.begin(); view != failures.end();) {
      try {
        target.put(view->first->copy, plan_);
        // Its definer may be missing, or lack a grant.
        view->second = try_view(session_->connection(), view->first->copy.id.name);
      } catch (const mysql::SqlError& error) {
        view->second = error;
      }
      has_made |= !view->second;
      view = view->second ? std::next(view) : failures.erase(view);
    }
  }
  for (const auto& [view, failure] : failures) {
    const bool is_made = target.find(view->copy.id) != nullptr;
    const auto on_source = try_view(source_->connection(), view->source.id.name);
    if (on_source && on_source->is({refusal::invalid_view, refusal::no_such_definer,
                                    mysql::Refusal::login_denied})) {
      if (!is_made) view->stays = "it is broken on the source";
    } else if (failure.value().is({refusal::no_such_definer, mysql::Refusal::login_denied})) {
      block_for_definer(*view);
    } else if (!is_made) {
      view->block(failure.value().what(), "mend that");
    } else if (view->copy.runs_as_definer) {
      view->block(failure.value().what(), "give " + view->copy.definer + " its grants there");
    }
  }
}

void ObjectMover::rehearse_triggers(TargetObjects& target) {
  std::map<TableName, std::vector<PlannedObject*>> by_table;
  for (PlannedObject& object : plan_.objects) {
    if (object.moves() && object.source.id.kind == ObjectKind::trigger)
      by_table[{object.copy.id.name.database, object.copy.table}].push_back(&object);
  }
  for (const auto& [table, triggers] : by_table) {
    std::string text = definition_digests(session_->connection(), {table}).front();
    for (const PlannedObject* trigger : triggers) text += text_of(trigger->copy);
    if (rehearsed_[table] == text) continue;
    target.rehearse(triggers);
    if (std::ranges::all_of(triggers, &PlannedObject::moves)) rehearsed_[table] = text;
  }
}

void ObjectMover::finish(Deadline deadline) {
  next_look_ = {};
  within(deadline, [&] {
    ObjectPlan plan = source_.value().plan();
    if (plan.online_change) throw Error{*plan.online_change};
    keep_event_status(plan, plan_);
    if (plan.blockers().empty() && fingerprint_of(plan) == planned_) {
      for (PlannedObject& event : plan_.objects) {
        const auto now = std::ranges::find(plan.objects, event.source.id,
                                           [](const auto& each) { return each.source.id; });
        if (now != plan.objects.end()) event.copy.status = now->copy.status;
      }
    } else if (const std::optional<Error> failure = bring_over(std::move(plan))) {
      throw Error{*failure};
    }
    carry_over_sequences(plan_, source_->connection(), session_.value());
  });
}

void ObjectMover::create_triggers(Deadline deadline) {
  const auto acts = [](const PlannedObject& object) {
    return object.moves() && object.source.id.kind >= ObjectKind::trigger;
  };
  if (std::ranges::any_of(plan_.objects, acts)) {
    try {
      within(deadline, [&] {
        session_->take_turn([&] { TargetObjects{*session_}.create_triggers(plan_); });
      });
    } catch (const Error&) {
      session_.reset();
      throw;
    }
  }
  tell_outcome(plan_);
}

// The feed's end does not cut these calls short, but the deadline does.
void ObjectMover::within(Deadline deadline, const std::function<void()>& work) {
  const std::stop_source out_of_time;
  session_.value().connection().stop_with(out_of_time.get_token());
  source_.value().connection().stop_with(out_of_time.get_token());
  const std::jthread timer{[alarm = out_of_time, deadline](const std::stop_token& done) mutable {
    try {
      sleep_for(deadline - Steady::now(), done);
      alarm.request_stop();
    } catch (const Stopped&) {  // The work has ended in time.
    }
  }};
  try {
    work();
  } catch (const Stopped&) {
    if (!out_of_time.stop_requested()) throw;
    throw Error{fmt::format("writes were to stop for at most {}, and that ran out while triggers "
                            "and other objects were moved",
                            to_text(options_.max_pause)),
                Fix{"end any long transaction on the target, or raise --max-pause"}};
  }
}

}  // namespace tailrace::migrate
