#include "copy/running_copy.h"

#include "base/workers/retry.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/joined_tables.h"

namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;

constexpr Duration brief_rest = 20ms;
constexpr Duration rest_per_table = 50us;
constexpr Duration recheck_period = 250ms;
// A recheck that is this quick leaves so few changes that another would not shorten the pause.
constexpr Duration quick_recheck = 100ms;
// So that someone who keeps writing to the target does not keep both servers busy.
constexpr Duration rest_after_refusal = 1s;

}  // namespace

RunningCopy::RunningCopy(const CopyOptions& options, CopyStore& store, WriteGate& gate,
                         CopyWatch& watch, CopyStatus& status, RunningFeed& feed)
    : options_{options},
      store_{store},
      gate_{gate},
      watch_{watch},
      status_{status},
      feed_{feed},
      stay_{feed.stay()},
      source_{mysql::open_server_source(stay_.server, {.stop = stay_.end})},
      sides_{stay_.server, options.move.target, stay_.end},
      check_{sides_,          watch,
             feed_.waiters(), options.move.filter,
             store.job_id(),  options.lock.is_given() && !gate.sees_prepared()},
      guard_{options, sides_, watch.definitions(), store.job_id(), check_},
      objects_{options, stay_.server, store.job_id(), feed.waiters(), stay_.end},
      tables_{options.move, *source_, watch} {
  // A cutover that fails after the feed has stopped leaves its error to the next feed's copy.
  if (status.stage() == Stage::following) failure_ = status.report().error;
}

RunningCopy::End RunningCopy::run() {
  try {
    const End end = retry(stay_.end, [&] {
      try {
        return follow();
      } catch (const TransientError& error) {
        note_outage(error);
        throw;
      }
    });
    if (end != End::failover) return end;
  } catch (const Stopped&) {
    if (feed_.has_ended()) {
      feed_.finish();
      return End::stop;
    }
  }
  note_outage(Error{"the source is now another server"});
  return End::failover;
}

RunningCopy::End RunningCopy::follow() {
  for (;;) {
    const FeedMonitor::View view = feed_.monitor().view();
    if (view.committed_at && !is_on_one_server()) return End::failover;
    const bool was_wanted = is_wanted_;
    try {
      if (step(view)) return is_cut_over_ ? End::cutover : End::feed_stopped;
    } catch (const TransientError&) {
      throw;
    } catch (const Error& error) {
      if (may_be_locked_) throw;
      if (have_tables_changed()) {
        if (was_wanted && !is_wanted_) note_failure(error);
        tables_.expire();
        sleep_for(recheck_period, stay_.end);
      } else if (const auto* wrong = dynamic_cast<const WrongTarget*>(&error)) {
        refuse(*wrong);
      } else {
        throw;
      }
    }
  }
}

bool RunningCopy::step(const FeedMonitor::View& view) {
  // A request counts only if the whole of this step comes after it, and finds the copy ready.
  const bool is_requested = status_.is_requested();
  const std::uint64_t ddl_count = watch_.ddl_count();
  drop_stalled_request(view);
  const bool is_loaded = view.committed_at && view.scans_left == 0;
  has_loaded_ |= is_loaded;
  if (is_loaded || outage_) {
    // An idle copy would not notice that a server has gone.
    sides_.source().execute("DO 0");
    sides_.target().execute("DO 0");
    outage_.reset();
  }
  if (view.committed_at) list_tables(view);
  // Until then the target's binlog is full of our own rows.
  const bool has_read_log =
      has_loaded_ && guard_.read_log(loaded_, Steady::now() + options_.max_pause / 2);
  // A comparison that is to count for the cutover must begin after the load.
  const bool may_compare = has_loaded_ || !(options_.cuts_over || options_.trusts_target_log);
  if (may_compare && check_.compare_some(loaded_)) {
    compared_at_ = Steady::now();
    has_rechecked_ = false;
    show(is_loaded ? Stage::verifying : Stage::copying);
    return false;
  }
  if (is_loaded && !has_joined_rows_)
    has_joined_rows_ = bring_joined_rows(options_.move, sides_, false);
  const Deadline began = Steady::now();
  const bool has_caught_up = is_loaded && check_.recheck(began + options_.max_pause / 2);
  const Duration took = Steady::now() - began;
  has_rechecked_ |= has_caught_up;
  if (has_caught_up) settled_ddl_ = ddl_count;
  check_.require_no_differences();
  const bool is_ready = has_read_log && has_caught_up && took < options_.max_pause / 2 &&
                        watch_.ddl_count() == ddl_count &&
                        are_objects_ready(objects_.stay_prepared());
  is_comparison_fresh_ &= !compared_at_ || began - *compared_at_ < options_.max_pause;
  if (is_ready) obstacle_.reset();
  const bool is_due = options_.cuts_over && Steady::now() >= next_attempt_;
  if (is_ready && !is_wanted_ && ((is_requested && status_.accept_request()) || is_due)) {
    begin_last_round(feed_.monitor().view());
    return false;
  }
  show(!is_loaded ? Stage::copying : is_ready ? Stage::ready : Stage::following);
  if (is_ready && !is_wanted_) announce();
  const bool is_shortest = took < quick_recheck || took >= std::exchange(last_took_, took);
  if (is_wanted_ && is_loaded) return is_ready && is_shortest && try_cutover(view);
  // A step looks at every table, which must not take the time that the feed needs.
  const Duration rest =
      std::max<Duration>(brief_rest, rest_per_table * tables_.estimated_rows().size());
  sleep_for(is_loaded ? recheck_period : rest, stay_.end);
  return false;
}

// One host's name can come to lead to another server too.
bool RunningCopy::is_on_one_server() {
  if (identity_.empty()) {
    server_ = mysql::server_of(sides_.source());
    identity_ = sides_.source().identity();
  }
  return sides_.source().identity() == identity_;
}

// Asks the source only when the feed has taken in another table, or the list is stale.
void RunningCopy::list_tables(const FeedMonitor::View& view) {
  if (view.topics != known_topics_ || tables_.is_stale()) guard_.note_definitions(tables_.list());
  if (view.topics != known_topics_) store_.take_back(tables_.copies());
  known_topics_ = view.topics;
  loaded_ = tables_.loaded(view);
}

// After an error. DDL reaches the source before the target, and in between a table cannot be
// compared. So this waits for the feed, however long an ALTER takes there. If the feed pauses
// instead, that ends the wait, and explains the error better.
bool RunningCopy::have_tables_changed() {
  const Coordinate end{mysql::log_end(sides_.source())};
  do {
    drop_stalled_request(feed_.monitor().view());
    show(Stage::following);
  } while (!feed_.waiters().await(end, Steady::now() + 1s, stay_.end));
  const FeedMonitor::View view = feed_.monitor().view();
  const std::uint64_t before = std::exchange(settled_ddl_, watch_.ddl_count());
  return settled_ddl_ != before || (has_loaded_ && view.scans_left != 0) ||
         std::ranges::any_of(loaded_,
                             [&](const TableName& name) { return view.is_unscanned(name); });
}

void RunningCopy::note_outage(const Error& error) {
  drop_request(error);
  is_announced_ = false;
  outage_ = error;
  show(Stage::awaiting_server);
}

// Drops any request, so that no cutover comes unasked once the target has been mended.
void RunningCopy::refuse(const WrongTarget& error) {
  if (options_.cuts_over) {
    throw Error{std::string{error.what()} + ", so there was no cutover",
                Fix{error.fix().text + ", and run again"}};
  }
  if (is_wanted_ || !obstacle_ || describe(*obstacle_) != describe(error))
    log::warn("there is no cutover for now, as {}", describe(error));
  if (is_wanted_)
    failure_ = Error{std::string{"there was no cutover, as "} + error.what(), error.fix()};
  obstacle_ = error;
  postpone();
  show(Stage::following);
  sleep_for(rest_after_refusal, stay_.end);
}

}  // namespace tailrace::migrate
