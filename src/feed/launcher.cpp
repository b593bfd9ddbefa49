#include "feed/launcher.h"

#include <algorithm>
#include <utility>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/workers/retry.h"
#include "change/gap.h"
#include "feed/scan/no_stream.h"
#include "feed/start.h"

namespace tailrace {
namespace {

std::vector<TableName> tables_to_write(const Checkpoint& first, const FeedSetup& setup) {
  std::vector<TableName> tables;
  for (const auto& [name, topic] : first.topics) tables.push_back(topic.owner);
  if (!tables.empty() || setup.source->now()) return tables;
  // A source that is not live has no catalog.
  const auto name_of = [](const NamePattern& part) {
    return part.has_wildcard() ? std::string{NewFeed::any_name} : part.name();
  };
  for (const TablePattern& pattern : setup.filter.tables) {
    tables.push_back({name_of(pattern.database), name_of(pattern.table)});
  }
  return tables;
}

NewFeed new_feed(const Checkpoint& first, const FeedSetup& setup) {
  return {setup.durable ? tables_to_write(first, setup) : std::vector<TableName>{},
          setup.options.full_table_name, !first.scans.empty(),
          !setup.options.routing.topic_column.empty()};
}

// For a new feed whose first checkpoint is not stored yet, so that nothing in `sink` is its own.
// Throws Error if it would repeat what another feed has written there.
void refuse_used_destination(Sink& sink, const NewFeed& feed, const FeedOptions& options) {
  if (may_reuse_destination(options)) return;
  const std::optional<std::string> found = sink.find_output(feed);
  if (!found) return;
  throw Error{
      "this feed is new, and its destination has another feed's output for its tables, which it "
      "would deliver twice: " +
          *found,
      Fix{"to resume that feed, give its store with --store (by default tailrace.db in the folder "
          "where it ran); to start anew, empty the destination or use another; to write there "
          "anyway, add WITH reuse_sink"}};
}

// For a new feed with a cursor: raises its clock, so that its output sorts after that of the feed
// which it continues. A feed that is to `end` before then only replays the past, and keeps its
// clock.
void follow_earlier_output(Sink& sink, const NewFeed& feed, Checkpoint& first,
                           std::optional<WallTime> end) {
  const Timestamp least = sink.least_clock(feed);
  // The end goes by the clock, which takes a tick for each transaction before `least`.
  if (end && least.wall + std::chrono::seconds{1} >= *end) return;
  first.clock = std::max(first.clock, least);
}

}  // namespace

Launcher::Run Launcher::launch() {
  StoredFeed stored = retry(setup_.stop, [&] { return setup_.store->begin_epoch(); });
  is_indexed_ = [](const TableName&) { return false; };
  Run run{setup_.open_sink(setup_.stop)};
  run.stream = stored.checkpoint.empty() ? start(stored, *run.sink) : resume(stored, *run.sink);
  crash_point("before-pump");
  run.pump = std::make_unique<Pump>(setup_, end(), stored.epoch, state_, *run.stream, *run.sink);
  is_indexed_ = std::bind_front(&Pump::is_indexed, run.pump.get());
  if (stored.checkpoint.empty()) run.pump->check_routing();
  run.pump->commit_start();
  has_checkpoint_ = true;
  run.pump->start_sink();

  // The cause of a pause will pause the feed again, unless it has been mended or answered.
  if (!stored.pause.empty()) setup_.store->save_pause("", "");
  return run;
}

void Launcher::answer_only() {
  StoredFeed stored = setup_.store->begin_epoch();
  const std::unique_ptr<Sink> sink = setup_.open_sink(setup_.stop);
  load(stored, *sink);
  answer(stored);
  if (accepts_lost_letters_) recover_letters(stored);
  if (accepts_loss_) recover(stored, *sink);
  if (setup_.rescanned.empty()) setup_.store->save_pause("", "");
  setup_.monitor->note_stored(state_);
}

void Launcher::load(StoredFeed& stored, Sink& sink) {
  state_ = Checkpoint::parse(stored.checkpoint);
  has_checkpoint_ = true;
  setup_.monitor->note_stored(state_);
  std::optional<KeptCheckpoint> kept = sink.take_over(run_of(stored));
  if (!kept) return;
  state_ = Checkpoint::parse(kept->checkpoint);
  stored.checkpoint = std::move(kept->checkpoint);
  stored.sink_notes = std::move(kept->notes);
  setup_.monitor->note_stored(state_);
}

std::unique_ptr<Stream> Launcher::start(const StoredFeed& stored, Sink& sink) {
  if (std::exchange(setup_.answer, Answer::none) != Answer::none) {
    log::warn("this feed is new, so there is no pause to answer");
  }
  prepare(nullptr);
  probe(sink);
  sink.widen(setup_.filter);
  std::unique_ptr<Stream> stream = open_first_stream();
  if (setup_.durable && state_.clock == Timestamp{}) {
    state_.clock.wall = std::max(stream->lower_time_bound() - FeedClock::tick, WallTime{});
  }
  Selector{setup_.options, setup_.filter, state_, *setup_.source}.check_tables();
  const NewFeed feed = new_feed(state_, setup_);
  if (setup_.durable) {
    refuse_used_destination(sink, feed, setup_.options);
    if (setup_.options.cursor) follow_earlier_output(sink, feed, state_, end().time);
  }
  SinkRun run = run_of(stored);
  run.stream = stream.get();
  sink.begin_feed(feed, run);
  recover(stored, sink);
  return stream;
}

std::unique_ptr<Stream> Launcher::open_first_stream() {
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

std::unique_ptr<Stream> Launcher::resume(StoredFeed& stored, Sink& sink) {
  load(stored, sink);
  sink.widen(setup_.filter);
  if (setup_.answer != Answer::none) answer(stored);
  if (!state_.source && state_.scans.empty()) {
    log::warn(
        "this feed has finished its scan already; for another copy, use another sink or store");
  }
  // Recover first, so that committed output is published even while the source is down.
  recover_letters(stored);
  recover(stored, sink);
  if (!std::exchange(is_probed_, true)) warn_unless_writable(sink);
  prepare(&state_);
  // A table may have been excluded in answer to a pause.
  const TableFilter filter = read_filter(setup_, state_);
  state_.scans.erase_if([&](auto, const TableScan& scan) { return !filter.watches(scan.table); });
  if (state_.source && !state_.source->position.is_inside_transaction())
    start_index(state_, setup_);
  return open_stream();
}

void Launcher::answer(const StoredFeed& stored) {
  prepare(&state_);
  const std::optional<Pause> pause = pause_to_answer(stored);
  if (setup_.answer == Answer::skip && !pause) {
    log::warn("the feed is not paused at a gap, so there is nothing to skip");
  } else {
    const std::string decision = setup_.answer == Answer::skip ? skip(state_, *pause, setup_)
                                                               : rescan(state_, pause, setup_);
    setup_.store->record_decision(decision);
    setup_.store->save_checkpoint(state_.store([&] { return setup_.store->takes_parts(); }),
                                  stored.sink_notes);
    log::info("recorded: {}", decision);
    accepts_loss_ =
        pause && (pause->kind == Pause::Kind::lost_output || pause->kind == Pause::Kind::disputed);
    accepts_lost_letters_ = pause && pause->kind == Pause::Kind::lost_letters;
  }
  setup_.answer = Answer::none;
}

// The source may be the right one again, and a rescan makes up for a gap that is not yet known.
std::optional<Pause> Launcher::pause_to_answer(const StoredFeed& stored) {
  if (!setup_.rescanned.empty()) return std::nullopt;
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

Derive Launcher::derive() {
  const Transform& transform = setup_.options.transform;
  if (!transform.query && transform.masks.empty()) return {};
  return [this](const SchemaPtr& schema) {
    return Selector{setup_.options, setup_.filter, state_, *setup_.source}.derivation_of(schema);
  };
}

SinkRun Launcher::run_of(const StoredFeed& stored) {
  return {.job_id = setup_.store->job_id(),
          .epoch = stored.epoch,
          .store = setup_.store,
          .notes = stored.sink_notes,
          .checkpoint = stored.checkpoint,
          .clock = state_.clock,
          .accept_loss = accepts_loss_,
          .source = setup_.source,
          .filter = &setup_.filter,
          .derive = derive()};
}

void Launcher::recover(const StoredFeed& stored, Sink& sink) {
  sink.recover(run_of(stored));
  accepts_loss_ = false;
}

void Launcher::recover_letters(const StoredFeed& stored) {
  publish_pending_letters(setup_.options, *setup_.store, stored, state_, accepts_lost_letters_,
                          setup_.stop);
  accepts_lost_letters_ = false;
}

void Launcher::probe(Sink& sink) const {
  sink.probe();
  probe_dead_letters(setup_.options, setup_.stop);
}

// A feed that has run must outlast an outage of its sink, so this cannot be an error.
void Launcher::warn_unless_writable(Sink& sink) const {
  try {
    if (setup_.durable) probe(sink);
  } catch (const Error& error) {
    log::warn("{}", describe(error));
  }
}

void Launcher::prepare(const Checkpoint* stored) {
  if (is_prepared_) return;
  const CoordinateMode mode = mode_of(setup_, stored);
  const InitialScan scan = setup_.options.initial_scan;
  const bool indexes = setup_.durable && setup_.derives_cascades();
  // A sink that rebuilds its tables gets a rescan in place of the pause.
  const bool awaits_index =
      indexes && scan == InitialScan::no && !setup_.options.sink.rebuilds_tables();
  const bool pauses = setup_.durable && setup_.options.on_cascade == OnGap::pause;
  Source& source = *setup_.source;
  source.prepare(setup_.filter,
                 {.mode = mode,
                  .streams = scan != InitialScan::only,
                  .scans = stored == nullptr && scan != InitialScan::no,
                  .is_new = stored == nullptr,
                  .needs_cascades = setup_.durable && setup_.options.on_cascade != OnGap::skip,
                  .pauses_at_cascades = pauses || awaits_index,
                  .indexes_cascades = indexes,
                  .log = setup_.options.log,
                  .start = setup_.options.cursor});
  if (const auto& until = setup_.until; until && scan != InitialScan::only) {
    if (is_time(*until)) {
      until_.time = time_of(*until, source);
    } else {
      until_.position = source.resolve(*until, mode);
      until_.may_be_passed = std::holds_alternative<Now>(*until);
    }
  }
  is_prepared_ = true;
}

FeedEnd Launcher::end() const {
  FeedEnd end = until_;
  end.may_be_passed &= !state_.end_time;
  if (state_.end_time) end.time = std::min(*state_.end_time, end.time.value_or(WallTime::max()));
  return end;
}

std::unique_ptr<Stream> Launcher::open_stream() {
  if (!state_.source) return std::make_unique<NoStream>();

  return setup_.source->stream(
      *state_.source,
      {.filter = read_filter(setup_, state_),
       .before_images = setup_.options.sink.needs_before_images ||
                        setup_.options.transform.filters_any() ||
                        setup_.options.transform.asks_for_events(),
       .needs_before_images = std::cref(is_indexed_),
       .origins = setup_.options.sink.needs_origins,
       .reads_ends = setup_.options.routing.transaction_markers,
       .cascades = true,
       .repeats_changes = setup_.options.sink.applies_ddl,
       .computes_generated = setup_.options.sink.applies_ddl && !setup_.options.transform.query,
       .derives_cascades = state_.index.has_value(),
       .schema_changes = setup_.durable || state_.backfills,
       .accept_current_schema = setup_.options.log.accept_current_schema,
       .durable = setup_.durable});
}

}  // namespace tailrace
