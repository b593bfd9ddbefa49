// How a running copy goes from a request for a cutover to its end, or back to following.

#include "base/crash_point.h"
#include "base/io/file.h"
#include "base/log.h"
#include "copy/copy.h"
#include "copy/engines.h"
#include "copy/enter_key.h"
#include "copy/joined_tables.h"
#include "copy/objects/object_stages.h"
#include "copy/running_copy.h"
#include "server/json.h"

namespace tailrace::migrate {
namespace {

// A target that is further behind has stalled, and the cutover could come at any later time.
constexpr Duration longest_lag_of_request = std::chrono::seconds{10};

Error ddl_in_cutover() {
  return Error{"a table's definition changed meanwhile",
               Fix{"cut over once the application's migrations have ended"}};
}

}  // namespace

void RunningCopy::announce() {
  if (options_.cuts_over || std::exchange(is_announced_, true)) return;
  if (!options_.lock.is_given())
    return log::info("ready to cut over: run this again with --lock, and --cutover auto");
  log::info("ready to cut over: {}{}run this again with --cutover auto",
            has_terminal() ? "press Enter, or " : "",
            options_.listen.empty() ? "" : "use the web page, or ");
}

void RunningCopy::begin_last_round(const FeedMonitor::View& view) {
  is_wanted_ = true;
  feed_errors_ = view.errors;
  failure_.reset();
  show(Stage::preparing_cutover);
  if (std::exchange(is_comparison_fresh_, false) || guard_.relies_on_log() || !may_lock()) return;
  log::info("comparing every table again, before writes are stopped");
  check_.forget_all();
}

// Someone who has asked for a cutover expects it now, and not whenever a server comes back.
void RunningCopy::drop_request(const Error& cause) {
  if (!is_wanted_ || options_.cuts_over) return;
  note_failure(Error{cause.what(), Fix{"ask again once the copy is ready"}});
  postpone();
}

void RunningCopy::drop_stalled_request(const FeedMonitor::View& view) {
  if (view.errors != feed_errors_) {
    drop_request(view.error.value_or(Error{"the feed was interrupted"}));
  } else if (feed_.monitor().lag() > std::max(options_.max_pause, longest_lag_of_request)) {
    drop_request(Error{"the target has fallen behind"});
  }
}

void RunningCopy::note_failure(const Error& error) {
  failure_ =
      Error{std::string{"the cutover failed, and the copy goes on following: "} + error.what(),
            error.fix()};
  log::warn("{}", describe(*failure_));
}

bool RunningCopy::are_objects_ready(const std::optional<Error>& obstacle) {
  if (!obstacle) return true;
  if (!obstacle_ || describe(*obstacle_) != describe(*obstacle))
    log::warn("there is no cutover for now, as {}", describe(*obstacle));
  obstacle_ = obstacle;
  drop_request(*obstacle);
  is_wanted_ = is_announced_ = false;
  return false;
}

// Makes the checks that do not need the writes to be stopped.
bool RunningCopy::may_lock() {
  guard_.require_definitions(tables_.list());
  try {
    require_all_visible(options_.move.filter, *source_);
    gate_.check_again(sides_);
    return true;
  } catch (const Error& error) {
    failure_ = Error{
        std::string{"there is no cutover yet, and the copy goes on following: "} + error.what(),
        error.fix()};
    log::warn("{}", describe(*failure_));
    postpone();
    return false;
  }
}

bool RunningCopy::try_cutover(const FeedMonitor::View& view) {
  const CoordinateMode mode = Position::parse(view.position.value()).coordinate.mode();
  const std::uint64_t ddl_count = watch_.ddl_count();
  // A table made since the last listing must be verified before writes stop, not while they are.
  if (check_.compare_some(tables_.list()) || !are_objects_ready(objects_.prepare()) || !may_lock())
    return false;
  has_joined_rows_ = false;  // If that fails, the copy is not ready until it has been mended.
  has_joined_rows_ = bring_joined_rows(options_.move, sides_, false);
  drop_stalled_request(feed_.monitor().view());
  if (!is_wanted_ || watch_.ddl_count() != ddl_count) return false;
  show(Stage::cutting_over);
  log::info("cutting over");
  const CopyStore::Stage stage = gate_.stage_for_locking();
  store_.save_stage(stage, server_);
  may_be_locked_ = true;
  watch_.may_throttle = false;
  const Deadline began = Steady::now();
  Cutover::Ends ends;
  try {
    const auto list_tables = [this] { return tables_.list(); };
    ends = Cutover{options_, *source_, sides_, watch_,   feed_.waiters(),
                   check_,   guard_,   gate_,  objects_, list_tables}
               .run(mode, began + options_.max_pause);
    if (watch_.ddl_count() != ddl_count) throw ddl_in_cutover();
  } catch (const Error& error) {
    const bool has_ddl = watch_.ddl_count() != ddl_count;
    const bool is_refusal = !has_ddl && dynamic_cast<const WrongTarget*>(&error) != nullptr;
    give_back(stage);
    failure_ = error;
    if (is_refusal) throw;
    note_failure(has_ddl ? ddl_in_cutover() : error);
    return false;
  } catch (...) {
    give_back(stage);
    throw;
  }
  is_cut_over_ = create_triggers(stage, began + options_.max_pause);
  if (is_cut_over_) finish(ends, began);
  return true;
}

void RunningCopy::give_back(CopyStore::Stage stage) {
  gate_.give_back(stage);
  may_be_locked_ = false;
  sides_.reopen();
  watch_.may_throttle = true;
  postpone();
  store_.save_stage(CopyStore::Stage::following, server_);
}

void RunningCopy::postpone() {
  is_wanted_ = is_announced_ = false;
  next_attempt_ = Steady::now() + attempts_.next();
}

// The feed stops first, so that not even a write that has slipped past the lock can fire one.
bool RunningCopy::create_triggers(CopyStore::Stage stage, Deadline deadline) {
  try {
    feed_.finish();
  } catch (...) {
    give_back(stage);
    throw;
  }
  try {
    objects_.create_triggers(deadline);
    return true;
  } catch (const Error& error) {
    give_back(stage);
    withdraw_objects(options_.move.target, store_.job_id());
    note_failure(error);
    show(Stage::following);
    return false;
  }
}

// Once the stage is stored, the target may take writes, so the feed must never run again.
void RunningCopy::finish(const Cutover::Ends& ends, Deadline began) {
  std::vector<TableName> names;
  for (const auto& [name, rows] : tables_.estimated_rows()) {
    if (options_.keeps_engines) names.push_back(name);
  }
  try {
    store_.hand_over(server_, tables_.copies());
  } catch (const Error& error) {
    // The stage may have been stored all the same, and then the next run would unlock.
    throw Error{std::string{"writes are still stopped, as the cutover could not be recorded: "} +
                    error.what(),
                Fix{"run this again: it then either unlocks or gives the source back"}};
  }
  crash_point("before-unlock");
  if (options_.keeps_engines) restore_engines(sides_.source_address(), options_.move.target, names);
  try {
    gate_.unlock();
  } catch (const Error& error) {
    throw Error{
        std::string{"the target is complete and writes are still stopped, but "} + error.what(),
        Fix{"mend it and run this again, which only unlocks"}};
  }
  const Duration stopped = Steady::now() - began;
  const auto target = ends.target ? std::optional{ends.target->text()} : std::nullopt;
  log::info("cut over at {}; {} {}", ends.source.text(),
            options_.lock.is_none() ? "without a lock, that took" : "writes were stopped for",
            to_text(stopped));
  log::info("for a way back, the target's coordinate is {}",
            target.value_or("not known to this user, or it keeps no binlog"));
  const CutoverResult result{ends.source.text(), target,
                             std::chrono::duration<double>{stopped}.count()};
  write_to_stdout(json::Object{{"source_coordinate", result.source_coordinate},
                               {"target_coordinate", result.target_coordinate},
                               {"writes_stopped_seconds", result.writes_stopped_seconds}}
                      .line());
  try {
    store_.save_stage(CopyStore::Stage::done, server_);
  } catch (const Error& error) {
    log::warn("another run would call --unlock again, as its end could not be stored: {}",
              error.what());
  }
  release_joined_rows(options_.move, sides_.source_address());
  crash_point("before-events");
  try {
    start_events(options_.move.target, store_.job_id());
  } catch (const Error& error) {
    status_.end(CopyReport::Stage::cut_over, error, result);  // The cutover stands all the same.
    throw;
  }
  status_.end(CopyReport::Stage::cut_over, std::nullopt, result);
}

}  // namespace tailrace::migrate
