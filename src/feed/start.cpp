#include "feed/start.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text/text.h"
#include "feed/cascade/index/cascade_index.h"
#include "feed/checkpoint/topics.h"

namespace tailrace {
namespace {

void choose_start(Checkpoint& state, const FeedSetup& setup, CoordinateMode mode) {
  Source& source = *setup.source;
  PositionSpec start = setup.options.cursor.value_or(source.default_start());
  if (is_time(start)) {
    start = state.clock.wall = time_of(start, source);
    if (state.clock.wall > source.time()) {
      throw Error{fmt::format("the start {} is in the future of {}", to_text(state.clock.wall),
                              source.name()),
                  Fix{"give an earlier time, with its zone unless it is UTC"}};
    }
    state.clock.wall = std::max(state.clock.wall, WallTime{});
  } else if (setup.durable && std::holds_alternative<Now>(start)) {
    state.clock.wall = source.time();
  }
  const bool is_exact = setup.exact_cursor && mode_of(setup.exact_cursor->position) == mode;
  state.source = is_exact ? *setup.exact_cursor : SourceCheckpoint{source.resolve(start, mode)};
}

// The source's details are those of the old position, so they are dropped.
void move_to(Checkpoint& state, Position position) {
  state.in_transaction &= position.is_inside_transaction();
  state.skipped.clear();
  state.source = {std::move(position)};
  if (state.index) state.index->has_gap = true;
}

void move_to_end(Checkpoint& state, Source& source) {
  move_to(state, source.resolve(Now{}, state.source.value().position.coordinate.mode()));
}

void move_past_purge(Checkpoint& state, Source& source) {
  const Position old = state.source.value().position;
  move_to(state, old.not_before(source.resolve(Earliest{}, old.coordinate.mode()).coordinate));
}

void pass_unrelayed(Checkpoint& state, Source& source) {
  state.source = source.past_unrelayed(state.source.value());
  if (state.index) state.index->has_gap = true;
}

void skip_change(Checkpoint& state, const Pause& pause) {
  state.skipped.insert(pause.table.value_or(TableName{}));
  state.skipped.insert(pause.siblings.begin(), pause.siblings.end());
}

bool is_about_the_log(Pause::Kind kind) {
  return kind == Pause::Kind::purged || kind == Pause::Kind::foreign_log ||
         kind == Pause::Kind::damaged_log;
}

}  // namespace

CoordinateMode mode_of(const FeedSetup& setup, const Checkpoint* stored) {
  const auto mode_at = [](const std::optional<SourceCheckpoint>& at) {
    return at ? mode_of(at->position) : std::nullopt;
  };
  return common_mode(
      {stored != nullptr ? mode_at(stored->source) : std::nullopt, setup.options.log.coordinates,
       mode_of(setup.options.cursor), mode_of(setup.until)},
      mode_at(setup.exact_cursor));
}

Checkpoint first_checkpoint(const FeedSetup& setup, CoordinateMode mode) {
  const FeedOptions& options = setup.options;
  // Other programs' envelopes have their own ideas of a snapshot, and a backfill is no event.
  Checkpoint state{.backfills = options.initial_scan == InitialScan::yes &&
                                options.sink.tells_gaps && !options.transform.asks_for_events()};
  if (options.initial_scan == InitialScan::only) {
    state.clock.wall = setup.source->time();
  } else {
    choose_start(state, setup, mode);
  }
  start_index(state, setup);
  if (options.end_time) state.end_time = time_of(*options.end_time, *setup.source);
  if (!setup.durable && options.initial_scan == InitialScan::no &&
      !setup.filter.conceals_columns()) {
    return state;
  }

  // Listed after the start is chosen, so that a table made meanwhile is in the list or in the
  // stream.
  Topics topics{state, options.full_table_name};
  for (const TableSummary& table : setup.source->tables(setup.filter)) {
    topics.claim(table.name);
    if (options.initial_scan != InitialScan::no) {
      state.add_scan({table.name, table.estimated_rows});
    }
  }
  return state;
}

std::string rescan(Checkpoint& state, const std::optional<Pause>& pause, const FeedSetup& setup) {
  Source& source = *setup.source;
  if (!source.now()) {
    throw UsageError{"tables cannot be rescanned from the log files at " + source.name(),
                     Fix{"give the server as the source, or use --skip"}};
  }
  TableFilter readable = setup.filter;
  if (!setup.rescanned.empty()) readable.tables = setup.rescanned;
  if (!pause || !pause->table || setup.rescans_every_table) {
    source.prepare(readable, {.streams = false, .scans = true, .is_new = false});
  }
  if (pause && is_about_the_log(pause->kind)) move_to_end(state, source);
  if (pause && pause->kind == Pause::Kind::unrelayed) pass_unrelayed(state, source);
  if (pause && pause->kind == Pause::Kind::change) skip_change(state, *pause);

  const std::optional<TableName> only =
      pause && !setup.rescans_every_table ? pause->table : std::nullopt;
  const TableFilter chosen{.tables = setup.rescanned, .ignore_case = setup.filter.ignore_case};
  std::vector<std::string> names;
  for (const TableSummary& table : source.tables(setup.filter)) {
    const bool is_chosen =
        only ? only == table.name || std::ranges::count(pause->siblings, table.name) != 0
             : chosen.tables.empty() || chosen.watches(table.name);
    if (!is_chosen) continue;
    names.push_back(table.name.text());
    state.schedule(
        {.table = table.name, .estimated_rows = table.estimated_rows, .is_rescan = true});
    state.awaits_full_rescan |= !only && chosen.tables.empty();
  }
  // A table that has gone since gets its markers all the same.
  if (only && !only->table.empty() && setup.options.sink.tells_gaps &&
      setup.filter.watches(*only) && std::ranges::count(names, only->text()) == 0) {
    state.schedule({.table = *only, .is_rescan = true});
  }
  for (const TablePattern& pattern : chosen.tables) {
    const TableFilter one{.tables = {pattern}, .ignore_case = chosen.ignore_case};
    if (std::ranges::none_of(state.scans,
                             [&](auto& scan) { return one.watches(scan.second.table); })) {
      throw UsageError{"the feed has no table " + pattern.text(),
                       Fix{"name tables that it watches, or none to rescan them all"}};
    }
  }
  if (!setup.options.sink.keeps_tables) {
    log::warn("a rescan cannot take back rows that were deleted in the gap; {}",
              setup.options.sink.tells_gaps
                  ? "consumers can sweep those that have no message between the scan markers"
                  : "this envelope has no message to tell its consumers of that");
  }
  if (pause) return "rescan after: " + pause->cause;
  return "rescan of " + (chosen.tables.empty() ? "every table" : join(names, ", "));
}

std::string skip(Checkpoint& state, const Pause& pause, const FeedSetup& setup) {
  if (pause.kind == Pause::Kind::disputed) {
    throw UsageError{"this pause cannot be skipped, as the sink's table would stay wrong",
                     pause.ways_on({}, setup.commands)};
  }
  if (pause.kind == Pause::Kind::scan && setup.options.sink.rebuilds_tables()) {
    throw UsageError{"this scan cannot be skipped, as the sink's table would lack rows for good",
                     Fix{"mend the cause and resume, or leave the table out with exclude_tables"}};
  }
  if (pause.kind == Pause::Kind::change) {
    skip_change(state, pause);
  } else if (pause.kind == Pause::Kind::scan) {
    state.scans.erase_if([&](auto, const TableScan& scan) { return scan.table == pause.table; });
    state.awaits_full_rescan &= !state.scans.empty();
    if (state.index) state.index->given_up.insert(pause.table.value());
  } else if (pause.kind == Pause::Kind::lost_index) {
    if (state.index) state.index->doubted.clear();
  } else if (pause.kind == Pause::Kind::refused_in_scan) {
    for (const auto& [number, scan] : state.scans) {
      if (scan.table == pause.table) state.scans.edit(number).skips_refused = true;
    }
  } else if (pause.kind == Pause::Kind::exposure) {
    state.guarded.edit(pause.table.value()).is_accepted = true;
  } else if (pause.kind == Pause::Kind::unrelayed) {
    pass_unrelayed(state, *setup.source);
  } else if (pause.kind == Pause::Kind::purged) {
    move_past_purge(state, *setup.source);
  } else if (is_about_the_log(pause.kind)) {
    move_to_end(state, *setup.source);
  }
  return "skip: " + pause.cause;
}

}  // namespace tailrace
