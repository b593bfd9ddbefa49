#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text/text.h"
#include "change/exclusion_check.h"
#include "feed/checkpoint/topics.h"
#include "feed/dead_letters.h"
#include "feed/exclusion_guard.h"
#include "feed/selector.h"
#include "jobs/served/job.h"

namespace tailrace::served {
namespace {

void require_changeable(std::string_view option) {
  for (const std::string_view fixed : {"cursor", "end_time", "initial_scan", "no_initial_scan",
                                       "initial_scan_only", "coordinates", "source"}) {
    if (option != fixed) continue;
    throw UsageError{fmt::format("the option {} cannot be altered", option),
                     Fix{"create another job; this one's coordinate serves as a cursor"}};
  }
}

// The job has started, so it no longer needs its cursor, and a file cursor conflicts with GTIDs.
void forget_file_cursor(OptionList& options) {
  const auto cursor = options.find("cursor");
  if (cursor == options.end()) return;
  const PositionSpec spec = parse_position_spec(trim(cursor->second.value()));
  const auto* position = std::get_if<Position>(&spec);
  if (position == nullptr || position->coordinate.mode() == CoordinateMode::gtid) return;
  options.erase(cursor);
  if (!options.contains("no_initial_scan")) options.try_emplace("initial_scan", "no");
}

OptionList altered_options(OptionList options, const AlterChangefeed& statement) {
  if (options.contains("hash_key") && (statement.set.contains("hash_key") ||
                                       std::ranges::count(statement.unset, "hash_key") != 0)) {
    throw UsageError{"the option hash_key cannot be altered, as every pseudonym would change",
                     Fix{"create another job, into another destination"}};
  }
  for (const std::string& name : statement.unset) {
    require_changeable(name);
    if (name == "sink") throw UsageError{"the sink cannot be unset", Fix{"SET sink = 'uri'"}};
    require_known_option(name);
    options.erase(name);
  }
  for (const auto& [name, value] : statement.set) {
    if (name == "coordinates" && equal_ignoring_case(trim(value.value_or("")), "gtid")) {
      forget_file_cursor(options);
    } else {
      require_changeable(name);
    }
    if (name != "sink") options[name] = value;
  }
  return options;
}

std::vector<TablePattern> altered_tables(std::vector<TablePattern> tables,
                                         const AlterChangefeed& statement) {
  for (const TablePattern& dropped : statement.drop) {
    if (std::erase_if(tables, [&](auto& table) { return table.text() == dropped.text(); }) == 0) {
      throw UsageError{fmt::format("{} is not among the feed's tables", dropped.text()),
                       Fix{"to leave out what a wildcard takes in, SET exclude_tables"}};
    }
  }
  for (const AlterChangefeed::Added& added : statement.add) {
    if (std::ranges::count(tables, added.table.text(), &TablePattern::text) != 0) {
      throw UsageError{fmt::format("the feed has {} already", added.table.text()),
                       Fix{"to read it anew, use ALTER CHANGEFEED id RESCAN"}};
    }
    tables.push_back(added.table);
  }
  if (!tables.empty()) return tables;
  throw UsageError{"a feed's last table cannot be dropped", Fix{"cancel the job"}};
}

// A position inside a transaction counts the changes of the tables that were watched then.
void require_boundary(const Checkpoint& state, std::uint64_t job_id) {
  if (!state.source || !state.source->position.is_inside_transaction()) return;
  throw UsageError{"the job has stopped inside a transaction, so its tables cannot change now",
                   Fix{fmt::format("RESUME JOB {0} (WITH skip or rescan, if it is at a gap), "
                                   "let it move on, then PAUSE JOB {0} again",
                                   job_id)}};
}

void follow_tables(Checkpoint& state, const Changefeed& feed, const AlterChangefeed& statement,
                   Source& source) {
  const CoordinateMode mode =
      state.source ? state.source->position.coordinate.mode() : CoordinateMode::file;
  TableFilter filter = filter_of(feed.tables, feed.options);
  source.prepare(filter, {.mode = mode, .streams = false, .is_new = false});

  state.scans.erase_if([&](auto, const TableScan& scan) { return !filter.watches(scan.table); });
  state.awaits_full_rescan = false;
  Topics topics{state, feed.options.full_table_name};
  topics.release_if([&](const TableName& table) { return !filter.watches(table); });
  for (const TablePattern& table : statement.drop) {
    if (table.has_wildcard() || !filter.watches({table.database.name(), table.table.name()}))
      continue;
    log::warn("a wildcard of the feed still takes in {}; SET exclude_tables to leave it out",
              table.text());
  }
  TableFilter kept = filter;  // The added tables come last.
  kept.tables.resize(kept.tables.size() - statement.add.size());

  for (const auto& [table, scan] : statement.add) {
    if (!table.has_wildcard() && !filter.watches({table.database.name(), table.table.name()})) {
      throw UsageError{"exclude_tables leaves out " + table.text(),
                       Fix{"SET or UNSET that option too"}};
    }
    TableFilter added = filter_of({table}, feed.options);
    waive_matching(added, added);  // The exclusions may be meant for the feed's other tables.
    const bool awaits_index = !scan && state.index && !feed.options.sink.rebuilds_tables();
    source.prepare(added, {.mode = mode,
                           .streams = state.source.has_value(),
                           .scans = scan,
                           .pauses_at_cascades = awaits_index,
                           .indexes_cascades = awaits_index,
                           .log = {.accept_binlog_filter = true}});
    for (const TableSummary& found : source.tables(added)) {
      const std::string& topic = topics.claim(found.name).first;
      if (table.has_wildcard() && kept.watches(found.name)) continue;
      state.topics.edit(topic).is_unscanned = !scan;
      if (scan) state.schedule({found.name, found.estimated_rows});
    }
  }
}

void switch_to_gtids(Checkpoint& state, const Changefeed& feed, std::uint64_t job_id,
                     Source& source) {
  if (!state.source) return;
  TableFilter filter = filter_of(feed.tables, feed.options);
  source.prepare(filter, {.mode = CoordinateMode::gtid, .is_new = false});
  std::optional<SourceCheckpoint> switched = source.in_mode(*state.source, CoordinateMode::gtid);
  if (!switched) {
    throw UsageError{
        fmt::format(
            "no GTIDs name the job's position {}: it has read none yet, or a transaction is "
            "open there",
            state.source->position.text()),
        Fix{fmt::format("RESUME JOB {0}, let it read on, then PAUSE JOB {0} again", job_id)}};
  }
  state.source = std::move(switched);
}

std::optional<std::string> new_sink_uri(const AlterChangefeed& statement) {
  const auto found = statement.set.find("sink");
  if (found == statement.set.end()) return std::nullopt;
  if (found->second) return found->second;
  throw UsageError{"the option sink needs a value", Fix{"SET sink = 'uri'"}};
}

}  // namespace

void settle_output(const SinkPlan& sink, const FeedOptions& options, JobStore& store,
                   std::uint64_t job_id, const std::stop_token& stop) {
  const std::unique_ptr<FeedStore> feed = store.feed_store(job_id);
  const StoredFeed stored = feed->begin_epoch();
  sink.open(stop)->recover({.job_id = job_id,
                            .epoch = stored.epoch,
                            .store = feed.get(),
                            .notes = stored.sink_notes,
                            .checkpoint = stored.checkpoint,
                            .clock = Checkpoint::parse(stored.checkpoint).clock});
  // The sink may have had a later checkpoint than the store.
  Checkpoint state = Checkpoint::parse(store.job(job_id).checkpoint);
  if (state.pending_letters)
    publish_pending_letters(options, *feed, feed->begin_epoch(), state, false, stop);
}

Job alter_job(JobStore& store, std::uint64_t job_id, const AlterChangefeed& statement,
              const Connections& connections, const std::stop_token& stop) {
  const Job job = store.job(job_id);
  JobRecord record = JobRecord::parse(job.definition.served);
  const SinkAddress old_sink = connections.sink(record.sink_uri);
  const std::optional<std::string> uri = new_sink_uri(statement);
  const Changefeed feed = Changefeed::of(altered_tables(parse_tables(record.tables, ""), statement),
                                         uri ? connections.sink(*uri) : old_sink,
                                         altered_options(job.definition.options, statement));

  const bool moves = feed.sink.identity != old_sink.identity;
  const auto changes = [&](const std::string& option) {
    return statement.set.contains(option) || std::ranges::count(statement.unset, option) != 0;
  };
  const bool changes_tables =
      !statement.add.empty() || !statement.drop.empty() || changes("exclude_tables");
  const bool changes_columns = changes("exclude_columns") || changes("mask_columns");
  const bool switches = statement.set.contains("coordinates");
  if (feed.sink.title != old_sink.title) {
    throw UsageError{"a job's sink must stay of its kind",
                     Fix{"create another job; this one's coordinate serves as a cursor"}};
  }
  if (uri) feed.plan.open(stop)->probe();
  if (changes("dead_letters")) probe_dead_letters(feed.options, stop);
  // A sink's notes are of no use at another destination. And a sink that keeps the checkpoint may
  // be ahead of the store, and would then override the edited checkpoint.
  if (moves ||
      ((changes_tables || switches || changes_columns) && feed.options.sink.keeps_checkpoint)) {
    const FeedPlan old = plan_feed(moves ? old_sink : feed.sink, job.definition.options);
    settle_output(old.sink, old.options, store, job_id, stop);
  }

  Checkpoint state = Checkpoint::parse(store.job(job_id).checkpoint);
  if (switches) switch_to_gtids(state, feed, job_id, *connections.source(record.source, stop));
  if (changes_tables) {
    require_boundary(state, job_id);
    const std::unique_ptr<Source> source = connections.source(record.source, stop);
    follow_tables(state, feed, statement, *source);
    // Readers may have seen changes past the checkpoint, which a replay without these tables would
    // stamp lower. They would then take a new change for a repeat.
    if (feed.options.sink.may_repeat &&
        (!statement.drop.empty() || statement.set.contains("exclude_tables"))) {
      state.clock = std::max(state.clock, Timestamp{source->time()});
    }
  }
  if (changes_tables || changes_columns || changes("query") || changes("where")) {
    const std::unique_ptr<Source> source = connections.source(record.source, stop);
    TableFilter filter = filter_of(feed.tables, feed.options);
    check_new_exclusions(filter, plan_feed(old_sink, job.definition.options).options, *source);
    ExclusionGuard{state, filter, *source}.release_columns();
    // The job's next run must still find out what has changed.
    Checkpoint trial = state;
    Selector{feed.options, filter, trial, *source}.check_tables();
  }

  if (uri) {
    record.sink_uri = *uri;
    record.shown_sink_uri = feed.sink.redacted;
  }
  record.tables = table_list(feed.tables);
  record.modified = wall_now();
  JobDefinition definition = feed.definition;
  definition.identity = job.definition.identity;
  definition.served = record.bytes();
  store.revise(job_id, definition,
               {.checkpoint = state.store([&] { return store.takes_parts(); }),
                .forgets_sink_notes = moves});
  return store.job(job_id);
}

}  // namespace tailrace::served
