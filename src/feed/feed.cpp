#include "feed/feed.h"

#include <utility>

#include "base/log.h"
#include "base/retry.h"
#include "change/gap.h"
#include "feed/pump.h"
#include "feed/scan/no_stream.h"
#include "feed/start.h"

namespace tailrace {
namespace {

class Feed {
 public:
  explicit Feed(FeedSetup setup) : setup_{std::move(setup)} {}

  void run() {
    try {
      for (Backoff backoff{first_retry_wait, longest_retry_wait}; !attempt_and_wait(backoff);) {
      }
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): a clean end like any other.
    }
    if (const auto position = committed_position()) log::info("stopped at {}", position->text());
  }

 private:
  [[nodiscard]] std::optional<Position> committed_position() const {
    if (!has_checkpoint_ || !state_.bookmark) return std::nullopt;
    return state_.bookmark->position;
  }

  // True at the feed's end.
  bool attempt_and_wait(Backoff& backoff) {
    const Deadline start = Steady::now();
    const std::optional<Position> from = committed_position();
    try {
      attempt();
      return true;
    } catch (const TransientError& error) {
      if (!has_checkpoint_) throw;
      const bool has_worked =
          committed_position() != from || Steady::now() - start > longest_retry_wait;
      if (is_pumping_ && has_worked) backoff.reset();
      wait_to_retry(error, backoff, setup_.stop);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      const Pause pause = Pause::of(error);
      const bool is_start_up_fault = pause.kind == Pause::Kind::fault && !has_pumped_;
      if (!setup_.durable || !has_checkpoint_ || is_start_up_fault) throw;
      pause_at(pause, error);
    }
    return false;
  }

  [[noreturn]] void pause_at(const Pause& pause, const Error& error) {
    const Fix fix = pause.ways_on(error.fix());
    try {
      setup_.store->save_pause(pause.bytes(), describe(Error{pause.cause, fix}));
    } catch (const Error& failure) {
      log::warn("the pause could not be stored: {}", failure.what());
      throw Error{pause.cause, error.fix()};
    }
    if (setup_.options.on_error == OnError::fail) throw Error{pause.cause, fix};
    throw FeedPaused{"the feed is paused: " + pause.cause, fix};
  }

  void attempt() {
    is_pumping_ = false;
    const StoredFeed stored = retry(setup_.stop, [&] { return setup_.store->begin_epoch(); });
    const std::unique_ptr<Sink> sink = setup_.open_sink();
    const std::unique_ptr<Stream> stream =
        stored.checkpoint.empty() ? start(stored, *sink) : resume(stored, *sink);

    Pump pump{setup_, end(), state_, *stream, *sink};
    pump.commit_start();
    has_checkpoint_ = true;
    // What paused it will pause it again, unless that has been mended or answered.
    if (!stored.pause.empty()) setup_.store->save_pause("", "");
    if (state_.bookmark) log::info("streaming from {}", state_.bookmark->position.text());
    has_pumped_ = is_pumping_ = true;
    pump.run();
  }

  std::unique_ptr<Stream> start(const StoredFeed& stored, Sink& sink) {
    if (std::exchange(setup_.answer, Answer::none) != Answer::none) {
      log::warn("this feed is new, so there is no pause to answer");
    }
    prepare(nullptr);
    sink.probe();
    std::unique_ptr<Stream> stream = open_first_stream();
    if (setup_.durable && state_.clock == Timestamp{}) {
      state_.clock.wall = std::max(stream->lower_time_bound() - FeedClock::tick, WallTime{});
    }
    recover(stored, sink);
    return stream;
  }

  std::unique_ptr<Stream> open_first_stream() {
    const CoordinateMode mode = mode_of(setup_, nullptr);
    try {
      state_ = first_checkpoint(setup_, mode);
      return open_stream();
    } catch (const GapError& gap) {
      if (!setup_.exact_cursor || gap.kind() != GapError::Kind::foreign_log) throw;
    }
    log::warn("the cursor is a high-water mark from another server, so it is sought by its time");
    setup_.exact_cursor.reset();
    state_ = first_checkpoint(setup_, mode);
    return open_stream();
  }

  std::unique_ptr<Stream> resume(const StoredFeed& stored, Sink& sink) {
    state_ = Checkpoint::parse(stored.checkpoint);
    has_checkpoint_ = true;
    if (setup_.answer != Answer::none) answer(stored);
    // Before the source is needed: what is committed should not wait for it.
    recover(stored, sink);
    if (!std::exchange(is_probed_, true)) warn_unless_writable(sink);
    prepare(&state_);
    return open_stream();
  }

  void answer(const StoredFeed& stored) {
    prepare(&state_);
    const std::optional<Pause> pause = pause_to_answer(stored);
    if (setup_.answer == Answer::skip && !pause) {
      log::warn("the feed is not paused at a gap, so --skip skips nothing");
    } else {
      const std::string decision = setup_.answer == Answer::skip ? skip(state_, *pause, setup_)
                                                                 : rescan(state_, pause, setup_);
      setup_.store->record_decision(decision);
      setup_.store->save_checkpoint(state_.bytes(), stored.sink_notes);
      log::info("recorded: {}", decision);
      accepts_loss_ = pause && pause->kind == Pause::Kind::lost_output;
    }
    setup_.answer = Answer::none;
  }

  // The source may be the right one again, and a rescan makes up for a gap that is not yet known.
  std::optional<Pause> pause_to_answer(const StoredFeed& stored) {
    const Pause pause = stored.pause.empty() ? Pause{} : Pause::parse(stored.pause);
    if (pause.kind == Pause::Kind::fault && setup_.answer == Answer::skip) return std::nullopt;
    if (pause.kind != Pause::Kind::fault && pause.kind != Pause::Kind::foreign_log) return pause;
    try {
      open_stream();
      return std::nullopt;
    } catch (const GapError& gap) {
      const Pause found = Pause::of(gap);
      if (found.kind == pause.kind || setup_.answer == Answer::rescan) return found;
      throw;
    }
  }

  void recover(const StoredFeed& stored, Sink& sink) {
    sink.recover({.job_id = setup_.store->job_id(),
                  .epoch = stored.epoch,
                  .ledger = setup_.store,
                  .notes = stored.sink_notes,
                  .clock = state_.clock,
                  .accept_loss = accepts_loss_});
    accepts_loss_ = false;
  }

  // A feed that has run must outlast an outage of its sink, so this cannot be an error.
  void warn_unless_writable(Sink& sink) const {
    try {
      if (setup_.durable) sink.probe();
    } catch (const Error& error) {
      log::warn("{}", describe(error));
    }
  }

  void prepare(const Checkpoint* stored) {
    if (is_prepared_) return;
    const CoordinateMode mode = mode_of(setup_, stored);
    const InitialScan scan = setup_.options.initial_scan;
    Source& source = *setup_.source;
    source.prepare(setup_.filter, {.mode = mode,
                                   .streams = scan != InitialScan::only,
                                   .scans = stored == nullptr && scan != InitialScan::no,
                                   .is_new = stored == nullptr});
    if (const auto& until = setup_.until; until && scan != InitialScan::only) {
      if (is_time(*until)) {
        until_.time = time_of(*until, source);
      } else {
        until_.position = source.resolve(*until, mode);
      }
    }
    is_prepared_ = true;
  }

  [[nodiscard]] FeedEnd end() const {
    FeedEnd end = until_;
    if (state_.end_time) end.time = std::min(*state_.end_time, end.time.value_or(WallTime::max()));
    return end;
  }

  std::unique_ptr<Stream> open_stream() {
    if (!state_.bookmark) return std::make_unique<NoStream>();
    return setup_.source->stream(*state_.bookmark,
                                 {.filter = setup_.filter,
                                  .before_images = setup_.options.shape.diff,
                                  .accept_current_schema = setup_.options.accept_current_schema,
                                  .durable = setup_.durable});
  }

  FeedSetup setup_;
  FeedEnd until_;
  Checkpoint state_;
  bool has_checkpoint_ = false;
  bool is_prepared_ = false;
  bool is_probed_ = false;
  bool is_pumping_ = false;  // In the latest attempt.
  bool has_pumped_ = false;  // In any.
  bool accepts_loss_ = false;
};

}  // namespace

void run_feed(FeedSetup setup) { Feed{std::move(setup)}.run(); }

}  // namespace tailrace
