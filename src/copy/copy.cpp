#include "copy/copy.h"

#include "copy/copy_site.h"
#include "copy/enter_key.h"
#include "copy/running_copy.h"
#include "feed/pause.h"

namespace tailrace::migrate {
namespace {

// Returns whether the copy has been cut over.
bool run_copy(CopyOptions& options, WriteGate& gate, CopyStatus& status,
              const std::stop_token& stop) try {
  CopyWatch watch{options};
  options.move.target.observer = &watch;
  const std::unique_ptr<CopyStore> store = begin_copy(options, gate, stop);
  if (!store) return true;
  watch.keep_definitions_in(*store);
  watch.check_replica(stop);
  const std::jthread keyboard = options.cuts_over ? std::jthread{} : watch_enter_key(status);
  using End = RunningCopy::End;
  for (Backoff attempts{std::chrono::seconds{1}, std::chrono::minutes{5}};;) {
    RunningFeed feed{options, *store, stop};
    End end = End::failover;
    while (end == End::failover)
      end = RunningCopy{options, *store, gate, watch, status, feed}.run();
    if (end != End::feed_stopped) return end == End::cutover;
    options.answer = Answer::none;
    if (options.cuts_over) sleep_for(attempts.next(), stop);
  }
} catch (const Stopped&) {
  return false;
}

// Runs the copy, and leaves how it ended in `status`.
bool run_and_report(CopyOptions& options, WriteGate& gate, CopyStatus& status,
                    const std::stop_token& stop) try {
  const bool is_cut_over = run_copy(options, gate, status, stop);
  status.end(is_cut_over ? CopyReport::Stage::cut_over : CopyReport::Stage::stopped, std::nullopt);
  return is_cut_over;
} catch (const FeedPaused& error) {
  status.end(CopyReport::Stage::paused, error);
  throw;
} catch (const Error& error) {
  status.end(CopyReport::Stage::failed, error);
  throw;
} catch (const std::exception& error) {
  status.end(CopyReport::Stage::failed, Error{error.what()});
  throw;
}

}  // namespace

void copy_tables(CopyOptions options, const std::stop_token& stop) {
  std::ignore = options.plan().options;
  WriteGate gate{options};  // Destroyed last, so that its lock holds for as long as it can.
  CopyStatus status{{.source = options.move.sources.front().name(),
                     .target = options.move.target.address.name()}};
  std::optional<CopySite> site;
  if (!options.listen.empty()) site.emplace(options.listen, status);
  if (run_and_report(options, gate, status, stop) || !options.cuts_over) return;
  // Status 0 would tell a script to switch the application.
  throw Error{"stopped before the cutover", Fix{"run this again, which goes on from there"}};
}

}  // namespace tailrace::migrate
