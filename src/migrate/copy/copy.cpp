#include "migrate/copy/copy.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/retry.h"
#include "migrate/copy/copy_site.h"
#include "migrate/copy/copy_start.h"
#include "migrate/copy/cutover.h"
#include "migrate/copy/running_feed.h"
#include "server/json.h"
#include "sink/stdout/stdout_sink.h"
#include "source/mysql/describe.h"
#include "source/mysql/server_source.h"

namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;
using Stage = CopyStore::Stage;

constexpr Duration brief_rest = 20ms;
constexpr Duration recheck_period = 250ms;
// A recheck that is this quick leaves so few changes that another would not shorten the pause.
constexpr Duration quick_recheck = 100ms;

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
        check_{sides_, watch, feed_.milestones(), options.move.filter} {}

  // False after a failover.
  bool run() {
    try {
      return retry(stay_.end, [&] { return follow(); });
    } catch (const Stopped&) {
      if (!feed_.has_ended()) return false;
      feed_.finish();
      return true;
    } catch (const Error&) {
      // DDL that breaks a comparison is about to pause the feed, which explains it better.
      try {
        std::ignore =
            feed_.milestones().await(source_->now().value().log_end, Steady::now() + 2s, stay_.end);
      } catch (const std::exception&) {
        feed_.finish();
      }
      throw;
    }
  }

 private:
  bool follow() {
    for (Duration last_took = Duration::max();;) {
      const FeedMonitor::View view = feed_.monitor().view();
      if (view.committed_at && !is_on_one_server()) return false;
      const bool is_loaded = view.committed_at && view.scans_left == 0;
      if (view.committed_at && check_.compare_some(loaded_tables(view))) {
        show(view, is_loaded ? "verifying" : "copying");
        continue;
      }
      const Deadline began = Steady::now();
      const bool has_caught_up = is_loaded && check_.recheck(began + options_.max_pause / 2);
      const Duration took = Steady::now() - began;
      const bool is_ready =
          has_caught_up && check_.differences() == 0 && took < options_.max_pause / 2;
      if (check_.differences() != 0 && options_.cuts_over) throw_differences();
      announce(is_ready);
      show(view, !is_loaded ? "copying" : is_ready ? "ready" : "following");
      is_wanted_ |= is_ready && is_asked();
      const bool is_shortest = took < quick_recheck || took >= std::exchange(last_took, took);
      if (is_wanted_ && is_ready && is_shortest && try_cutover(view)) return true;
      if (!is_wanted_) sleep_for(is_loaded ? recheck_period : brief_rest, stay_.end);
    }
  }

  // One host's name can come to lead to another server too.
  bool is_on_one_server() {
    if (identity_.empty()) {
      server_ = mysql::server_of(sides_.source());
      identity_ = sides_.source().identity();
    }
    return sides_.source().identity() == identity_;
  }

  [[noreturn]] void throw_differences() const {
    throw Error{
        fmt::format("{} rows differ between the source and the target, so there was no cutover",
                    check_.differences()),
        Fix{"see that nothing else writes to the target, mend them with tailrace verify --repair, "
            "and run again"}};
  }

  // Sorted. They are listed anew when the feed has taken in another.
  std::vector<TableName> loaded_tables(const FeedMonitor::View& view) {
    if (view.topics.size() != known_topics_ || Steady::now() >= list_again_) list_tables();
    if (view.topics.size() != known_topics_) store_.take_back(copies());
    known_topics_ = view.topics.size();
    const std::set<TableName> unscanned{view.unscanned.begin(), view.unscanned.end()};
    std::vector<TableName> loaded;
    for (const auto& [name, rows] : tables_) {
      if (!unscanned.contains(name)) loaded.push_back(name);
    }
    return loaded;
  }

  std::vector<TableName> list_tables() {
    tables_.clear();
    std::vector<TableName> names;
    for (const TableSummary& table : source_->tables(options_.move.filter))
      tables_[table.name] = table.estimated_rows;
    for (const auto& [name, rows] : tables_) names.push_back(name);
    list_again_ = Steady::now() + 10s;
    return names;
  }

  [[nodiscard]] std::vector<TableName> copies() const {
    std::vector<TableName> names;
    for (const auto& [name, rows] : tables_) names.push_back(options_.move.target.renames.of(name));
    return names;
  }

  void announce(bool is_ready) {
    if (std::exchange(reported_differences_, check_.differences()) < check_.differences()) {
      log::warn(
          "{} rows differ; there is no cutover until tailrace verify --repair has mended them",
          check_.differences());
    }
    if (!is_ready || options_.cuts_over || std::exchange(is_announced_, true)) return;
    if (has_terminal()) tcflush(STDIN_FILENO, TCIFLUSH);
    log::info("ready to cut over: {}{}run this again with --cutover auto",
              has_terminal() ? "press Enter, or " : "",
              site_ != nullptr ? "use the web page, or " : "");
  }

  bool is_asked() {
    if (site_ != nullptr && site_->take_request()) return true;
    return options_.cuts_over ? Steady::now() >= next_attempt_ : is_enter_pressed();
  }

  bool try_cutover(const FeedMonitor::View& view) {
    const CoordinateMode mode = Position::parse(view.position.value()).coordinate.mode();
    // A table made since the last listing must be verified before writes stop, not while they are.
    if (check_.compare_some(list_tables())) return false;
    try {
      gate_.check_again(sides_);
    } catch (const Error& error) {
      log::warn("there is no cutover yet, and the copy goes on following: {}",
                error_ = describe(error));
      postpone();
      return false;
    }
    show(view, "cutting over");
    log::info("cutting over");
    const Stage stage = gate_.stage_for_locking();
    store_.save_stage(stage, server_);
    watch_.may_throttle = false;
    const Deadline began = Steady::now();
    Cutover::Ends ends;
    try {
      ends = Cutover{options_,           *source_, sides_, watch_,
                     feed_.milestones(), check_,   gate_,  [this] { return list_tables(); }}
                 .run(mode, began + options_.max_pause);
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
              options_.lock.text.empty() ? "without a lock, that took" : "writes were stopped for",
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
    CopyReport report{.source = stay_.server.name(),
                      .target = options_.move.target.address.name(),
                      .stage = watch_.is_throttled ? "waiting for a replica" : stage,
                      .is_ready = stage == "ready",
                      .lag_seconds = std::chrono::duration<double>{feed_.monitor().lag()}.count(),
                      .error = view.error ? describe(*view.error) : error_};
    const double rate = static_cast<double>(feed_.monitor().rows()) /
                        std::chrono::duration<double>{Steady::now() - started_}.count();
    const std::set<TableName> unscanned{view.unscanned.begin(), view.unscanned.end()};
    for (const auto& [name, estimate] : tables_) {
      const LiveCheck::TableState checked = check_.state_of(name);
      CopyReport::Table& table = report.tables.emplace_back(
          CopyReport::Table{name.text(), options_.move.target.renames.of(name).text(),
                            checked.is_compared ? "verified" : "verifying", checked.rows_compared,
                            estimate, std::nullopt, checked.differences});
      if (!unscanned.contains(name)) continue;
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

  std::string server_;  // As mysql::server_of names it.
  std::string identity_;
  std::map<TableName, std::uint64_t> tables_;  // With their estimated rows.
  std::size_t known_topics_ = 0;
  Deadline list_again_;
  Deadline started_ = Steady::now();
  std::size_t reported_differences_ = 0;
  bool is_announced_ = false;
  bool is_wanted_ = false;
  Backoff attempts_{4s, 5min};
  Deadline next_attempt_;
  std::string error_;
};

}  // namespace

void copy_tables(CopyOptions options, const std::stop_token& stop) {
  TableMove& move = options.move;
  std::ignore = changefeed_options(options.feed_options, SinkKind::mysql);
  std::optional<CopySite> site;
  if (!options.listen.empty()) site.emplace(options.listen);
  CopyWatch watch{options};
  move.target.observer = &watch;
  WriteGate gate{options};
  const std::unique_ptr<CopyStore> store = begin_copy(options, gate, stop);
  if (!store) return;
  watch.check_replica(stop);
  RunningFeed feed{options, *store, stop};
  for (bool is_over = false; !is_over;)
    is_over = Copy{options, *store, gate, watch, site ? &*site : nullptr, feed}.run();
}

}  // namespace tailrace::migrate
