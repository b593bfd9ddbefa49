#include "feed/feed.h"

#include <utility>

#include "base/digest.h"
#include "base/log.h"
#include "base/workers/retry.h"
#include "feed/launcher.h"

namespace tailrace {
namespace {

class Feed {
 public:
  explicit Feed(FeedSetup setup) : setup_{std::move(setup)}, launcher_{setup_} {
    Transform& transform = setup_.options.transform;
    if (setup_.durable || !transform.needs_hash_key() || !transform.hash_key.empty()) return;
    transform.hash_key = random_key();
    log::warn("with no hash_key, these hashes hold for this run alone");
  }

  void run() {
    try {
      Backoff backoff{first_retry_wait, longest_retry_wait};
      while (!attempt_and_wait(backoff)) {
      }
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): a clean end like any other.
    }
    if (const auto at = committed_position()) log::info("stopped at {}", *at);
  }

 private:
  [[nodiscard]] std::optional<std::string> committed_position() const {
    return setup_.monitor->view().position;
  }

  // True at the feed's end.
  bool attempt_and_wait(Backoff& backoff) {
    const std::optional<std::string> from = committed_position();
    std::optional<Deadline> pumping_since;
    try {
      const Launcher::Run run = launcher_.launch();
      if (const auto at = committed_position()) log::info("streaming from {}", *at);
      pumping_since = setup_.runtime.now();
      has_pumped_ = true;
      const Pump::Outcome outcome = run.pump->run(may_hold_log_, commit_before_);
      commit_before_ = run.pump->commit_before();
      may_hold_log_ &= outcome != Pump::Outcome::rewind_without_hold;
      return outcome == Pump::Outcome::ended;
    } catch (const TransientError& error) {
      if (!launcher_.has_checkpoint()) throw;
      setup_.monitor->note_error(error);
      setup_.source->rest();
      if (pumping_since && (committed_position() != from ||
                            setup_.runtime.now() - *pumping_since > longest_retry_wait)) {
        backoff.reset();
      }
      setup_.runtime.sleep(announce_retry(error, backoff), setup_.stop);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      const Pause pause = Pause::of(error);
      const bool is_start_up_fault = pause.kind == Pause::Kind::fault && !has_pumped_;
      if (!setup_.durable || !launcher_.has_checkpoint() || is_start_up_fault) throw;
      pause_at(pause, error);
    }
    return false;
  }

  [[noreturn]] void pause_at(const Pause& pause, const Error& error) {
    const Fix fix = pause.ways_on(error.fix(), setup_.commands);
    try {
      setup_.store->save_pause(pause.bytes(), describe(Error{pause.cause, fix}));
    } catch (const Error& failure) {
      log::warn("the pause could not be stored: {}", failure.what());
      throw Error{pause.cause, error.fix()};
    }
    if (setup_.options.on_error == OnError::fail) throw Error{pause.cause, fix};
    throw FeedPaused{pause, fix};
  }

  FeedSetup setup_;
  Launcher launcher_;
  bool has_pumped_ = false;
  bool may_hold_log_ = true;
  std::optional<FileCoordinate> commit_before_;
};

}  // namespace

void run_feed(FeedSetup setup) { Feed{std::move(setup)}.run(); }

void create_feed(FeedSetup setup) { std::ignore = Launcher{setup}.launch(); }

void answer_feed(FeedSetup setup) { Launcher{setup}.answer_only(); }

}  // namespace tailrace
