#include "copy/copy.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/io/file.h"
#include "base/workers/retry.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy_site.h"
#include "copy/cutover.h"
#include "copy/running_feed.h"
#include "server/json.h"

namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;
using Stage = CopyStore::Stage;

constexpr Duration brief_rest = 20ms;
constexpr Duration rest_per_table = 50us;
constexpr Duration relisting_rest_per_table = 10ms;
constexpr Duration recheck_period = 250ms;
// A recheck that is this quick leaves so few changes that another would not shorten the pause.
constexpr Duration quick_recheck = 100ms;
// So that someone who keeps writing to the target does not keep both servers busy.
constexpr Duration rest_after_refusal = 1s;

bool has_terminal() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return isatty(STDIN_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp());
}

bool is_enter_pressed() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  char line[256];
  if (!has_terminal() || poll(&input, 1, 0) <= 0) return false;
  const ssize_t size = read(STDIN_FILENO, line, sizeof line);
  return size > 0 && line[size - 1] == '\n';
}

// A copy whose feed runs, until its cutover or a failover. Verification and the cutover wait for
// file coordinates, and vouch for one server's rows, so they begin anew on another.
class Copy {
 public:
  Copy(const CopyOptions& options, CopyStore& store, WriteGate& gate, CopyWatch& watch,
       CopySite* site, RunningFeed& feed)
      : options_{options},
        store_{store},
        gate_{gate},
        watch_{watch},
        site_{site},
        feed_{feed},
        stay_{feed.stay()},
        source_{mysql::open_server_source(stay_.server, {.stop = stay_.end})},
        sides_{stay_.server, options.move.target, stay_.end},
        check_{sides_,          watch,
               feed_.waiters(), options.move.filter,
               store.job_id(),  options.lock.is_given() && !gate.sees_prepared()},
        guard_{options, sides_, store, check_} {}

  enum class End { cutover, stop, failover };

  End run() {
    try {
      return retry(stay_.end, [&] { return follow(); });
    } catch (const Stopped&) {
      if (!feed_.has_ended()) return End::failover;
      feed_.finish();
      return End::stop;
    } catch (const Error&) {
      // DDL that breaks a comparison is about to pause the feed, which explains it better.
      try {
        std::ignore =
            feed_.waiters().await(source_->now().value().log_end, Steady::now() + 2s, stay_.end);
      } catch (const std::exception&) {
        feed_.finish();
      }
      throw;
    }
  }

 private:
  End follow() {
    for (;;) {
      const FeedMonitor::View view = feed_.monitor().view();
      if (view.committed_at && !is_on_one_server()) return End::failover;
      try {
        if (step(view)) return End::cutover;
      } catch (const WrongTarget& error) {
        refuse(error, view);
      }
    }
  }

  // True after the cutover.
  bool step(const FeedMonitor::View& view) {
    const bool is_loaded = view.committed_at && view.scans_left == 0;
    has_loaded_ |= is_loaded;
    const std::vector<TableName> loaded =
        view.committed_at ? loaded_tables(view) : std::vector<TableName>{};
    // Until then the target's binlog is full of our own rows.
    const bool has_read_log =
        has_loaded_ && guard_.read_log(loaded, Steady::now() + options_.max_pause / 2);
    // A comparison that is to count for the cutover must begin after the load.
    const bool may_compare = has_loaded_ || !(options_.cuts_over || options_.trusts_target_log);
    if (may_compare && check_.compare_some(loaded)) {
      compared_at_ = Steady::now();
      show(view, is_loaded ? "verifying" : "copying");
      return false;
    }
    const Deadline began = Steady::now();
    const bool has_caught_up = is_loaded && check_.recheck(began + options_.max_pause / 2);
    const Duration took = Steady::now() - began;
    check_.require_no_differences();
    const bool is_ready = has_read_log && has_caught_up && took < options_.max_pause / 2;
    is_comparison_fresh_ &= !compared_at_ || began - *compared_at_ < options_.max_pause;
    if (is_ready) announce();
    if (is_ready && !is_wanted_ && is_asked()) {
      begin_last_round(view);
      return false;
    }
    show(view, !is_loaded ? "copying" : is_ready && !is_wanted_ ? "ready" : "following");
    const bool is_shortest = took < quick_recheck || took >= std::exchange(last_took_, took);
    if (is_wanted_) return is_ready && is_shortest && try_cutover(view);
    // A step looks at every table, which must not take the time that the feed needs.
    const Duration rest = std::max<Duration>(brief_rest, rest_per_table * tables_.size());
    sleep_for(is_loaded ? recheck_period : rest, stay_.end);
    return false;
  }

  void begin_last_round(const FeedMonitor::View& view) {
    is_wanted_ = true;
    show(view, "verifying");
    if (std::exchange(is_comparison_fresh_, false) || guard_.relies_on_log() || !may_lock()) return;
    log::info("comparing every table again, before writes are stopped");
    check_.forget_all();
  }

  // Withdraws any request, so that no cutover comes unasked once the target has been mended.
  void refuse(const WrongTarget& error, const FeedMonitor::View& view) {
    if (options_.cuts_over) {
      throw Error{std::string{error.what()} + ", so there was no cutover",
                  Fix{error.fix().text + ", and run again"}};
    }
    if (is_wanted_) error_ = describe(error);
    if (is_wanted_ || obstacle_ != describe(error))
      log::warn("there is no cutover for now, as {}", describe(error));
    obstacle_ = describe(error);
    postpone();
    show(view, "following");
    sleep_for(rest_after_refusal, stay_.end);
  }

  // One host's name can come to lead to another server too.
  bool is_on_one_server() {
    if (identity_.empty()) {
      server_ = mysql::server_of(sides_.source());
      identity_ = sides_.source().identity();
    }
    return sides_.source().identity() == identity_;
  }

  // Sorted. The tables are listed anew when the feed has taken in another.
  std::vector<TableName> loaded_tables(const FeedMonitor::View& view) {
    if (view.topics != known_topics_ || Steady::now() >= list_again_)
      guard_.note_definitions(list_tables());
    if (view.topics != known_topics_) store_.take_back(copies());
    known_topics_ = view.topics;

    std::vector<TableName> loaded;
    for (const auto& [name, rows] : tables_) {
      if (!view.is_unscanned(name)) loaded.push_back(name);
    }
    return loaded;
  }

  std::vector<TableName> list_tables() {
    tables_.clear();
    std::vector<TableName> names;
    for (const TableSummary& table : source_->tables(options_.move.filter))
      tables_[table.name] = table.estimated_rows;
    for (const auto& [name, rows] : tables_) names.push_back(name);
    list_again_ = Steady::now() + std::max<Duration>(10s, relisting_rest_per_table * names.size());
    return names;
  }

  [[nodiscard]] std::vector<TableName> copies() const {
    std::vector<TableName> names;
    for (const auto& [name, rows] : tables_) names.push_back(options_.move.target.renames.of(name));
    return names;
  }

  // A request from before the copy was ready does not count.
  void announce() {
    obstacle_.clear();
    if (options_.cuts_over || std::exchange(is_announced_, true)) return;
    if (has_terminal()) tcflush(STDIN_FILENO, TCIFLUSH);
    if (site_ != nullptr) std::ignore = site_->take_request();
    if (!options_.lock.is_given())
      return log::info("ready to cut over: run this again with --lock, and --cutover auto");
    log::info("ready to cut over: {}{}run this again with --cutover auto",
              has_terminal() ? "press Enter, or " : "",
              site_ != nullptr ? "use the web page, or " : "");
  }

  bool is_asked() {
    const bool is_pressed = site_ != nullptr && site_->take_request();
    if (options_.cuts_over) return is_pressed || Steady::now() >= next_attempt_;
    if (!is_pressed && !is_enter_pressed()) return false;
    if (!options_.lock.is_given()) log::warn("{}", describe(no_lock()));
    return options_.lock.is_given();
  }

  // Makes the checks that do not need the writes to be stopped.
  bool may_lock() {
    guard_.require_definitions(list_tables());
    try {
      require_all_visible(options_.move.filter, *source_);
      gate_.check_again(sides_);
      return true;
    } catch (const Error& error) {
      log::warn("there is no cutover yet, and the copy goes on following: {}",
                error_ = describe(error));
      postpone();
      return false;
    }
  }

  bool try_cutover(const FeedMonitor::View& view) {
    const CoordinateMode mode = Position::parse(view.position.value()).coordinate.mode();
    // A table made since the last listing must be verified before writes stop, not while they are.
    if (check_.compare_some(list_tables()) || !may_lock()) return false;
    show(view, "cutting over");
    log::info("cutting over");
    const Stage stage = gate_.stage_for_locking();
    store_.save_stage(stage, server_);
    watch_.may_throttle = false;
    const Deadline began = Steady::now();
    Cutover::Ends ends;
    try {
      ends = Cutover{options_, *source_,        sides_,
                     watch_,   feed_.waiters(), check_,
                     guard_,   gate_,           [this] {
            return list_tables(); }}
                 .run(mode, began + options_.max_pause);
    } catch (const WrongTarget& error) {
      give_back(stage);
      error_ = describe(error);
      throw;
    } catch (const Error& error) {
      give_back(stage);
      log::warn("the cutover failed, and the copy goes on following: {}", error_ = describe(error));
      return false;
    } catch (...) {
      give_back(stage);
      throw;
    }
    finish(ends, began);
    return true;
  }

  void give_back(Stage stage) {
    gate_.give_back(stage);
    sides_.reopen();
    watch_.may_throttle = true;
    postpone();
    store_.save_stage(Stage::following, server_);
  }

  void postpone() {
    is_wanted_ = is_announced_ = false;
    next_attempt_ = Steady::now() + attempts_.next();
  }

  // Once the stage is stored, the target may take writes, so the feed must never run again.
  void finish(const Cutover::Ends& ends, Deadline began) {
    try {
      feed_.finish();
      store_.hand_over(server_, copies());
    } catch (const Error& error) {
      // The stage may have been stored all the same, and then the next run would unlock.
      throw Error{std::string{"writes are still stopped, as the cutover could not be recorded: "} +
                      error.what(),
                  Fix{"run this again: it then either unlocks or gives the source back"}};
    }
    crash_point("before-unlock");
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
    write_to_stdout(
        json::Object{{"source_coordinate", ends.source.text()},
                     {"target_coordinate", target},
                     {"writes_stopped_seconds", std::chrono::duration<double>{stopped}.count()}}
            .line());
    try {
      store_.save_stage(Stage::done, server_);
    } catch (const Error& error) {
      log::warn("another run would call --unlock again, as its end could not be stored: {}",
                error.what());
    }
  }

  void show(const FeedMonitor::View& view, std::string_view stage) {
    if (site_ == nullptr) return;
    CopyReport report{
        .source = stay_.server.name(),
        .target = options_.move.target.address.name(),
        .stage = watch_.is_throttled ? "waiting for a replica" : stage,
        .is_ready = stage == "ready",
        .refusal = options_.lock.is_given() ? std::nullopt : std::optional<Error>{no_lock()},
        .lag_seconds = std::chrono::duration<double>{feed_.monitor().lag()}.count(),
        .error = view.error          ? describe(*view.error)
                 : obstacle_.empty() ? error_
                                     : obstacle_};
    const double rate = static_cast<double>(feed_.monitor().rows()) /
                        std::chrono::duration<double>{Steady::now() - started_}.count();

    for (const auto& [name, estimate] : tables_) {
      const LiveCheck::TableState checked = check_.state_of(name);
      CopyReport::Table& table = report.tables.emplace_back(
          CopyReport::Table{name.text(), options_.move.target.renames.of(name).text(),
                            checked.is_compared ? "verified" : "verifying", checked.rows_compared,
                            estimate, std::nullopt, checked.differences});
      if (!view.is_unscanned(name)) continue;
      const bool is_scanning = view.scan && view.scan->table == name;
      table.state = is_scanning ? "copying" : "waiting";
      table.rows = is_scanning ? view.scan->rows : 0;
      if (rate >= 1 && estimate > table.rows)
        table.seconds_left = static_cast<double>(estimate - table.rows) / rate;
    }
    site_->show(std::move(report));
  }

  const CopyOptions& options_;
  CopyStore& store_;
  WriteGate& gate_;
  CopyWatch& watch_;
  CopySite* site_;
  RunningFeed& feed_;
  RunningFeed::Stay stay_;
  std::unique_ptr<Source> source_;
  Sides sides_;
  LiveCheck check_;
  TargetGuard guard_;

  std::string server_;  // As mysql::server_of names it.
  std::string identity_;
  std::map<TableName, std::uint64_t> tables_;  // With their estimated rows.
  std::shared_ptr<const std::vector<std::string>> known_topics_;
  Deadline list_again_;
  Deadline started_ = Steady::now();
  bool has_loaded_ = false;
  std::optional<Deadline> compared_at_;  // The last range.
  // The first comparison runs straight into the cutover, and so need not be repeated.
  bool is_comparison_fresh_ = options_.cuts_over;
  Duration last_took_ = Duration::max();  // Of the rechecks.
  bool is_announced_ = false;
  bool is_wanted_ = false;
  Backoff attempts_{4s, 5min};
  Deadline next_attempt_;
  std::string error_;     // Of the last cutover that was asked for.
  std::string obstacle_;  // Why the copy is not ready.
};

// Returns whether the copy has been cut over.
bool run_copy(CopyOptions& options, WriteGate& gate, const std::stop_token& stop) try {
  std::optional<CopySite> site;
  if (!options.listen.empty()) site.emplace(options.listen);
  CopyWatch watch{options};
  options.move.target.observer = &watch;
  const std::unique_ptr<CopyStore> store = begin_copy(options, gate, stop);
  if (!store) return true;
  watch.check_replica(stop);
  RunningFeed feed{options, *store, stop};
  for (;;) {
    const Copy::End end = Copy{options, *store, gate, watch, site ? &*site : nullptr, feed}.run();
    if (end != Copy::End::failover) return end == Copy::End::cutover;
  }
} catch (const Stopped&) {
  return false;
}

}  // namespace

void copy_tables(CopyOptions options, const std::stop_token& stop) {
  std::ignore = options.plan().options;
  WriteGate gate{options};  // Destroyed last, so that its lock holds for as long as it can.
  if (run_copy(options, gate, stop) || !options.cuts_over) return;
  // Status 0 would tell a script to switch the application.
  throw Error{"stopped before the cutover", Fix{"run this again, which goes on from there"}};
}

}  // namespace tailrace::migrate
