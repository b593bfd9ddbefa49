#include "feed/start.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "feed/topics.h"
#include "source/log/bookmark_details.h"

namespace tailrace {
namespace {

std::optional<CoordinateMode> mode_of(const std::optional<Place>& place) {
  const Position* position = place ? std::get_if<Position>(&*place) : nullptr;
  return position != nullptr ? std::optional{position->coordinate.mode()} : std::nullopt;
}

void choose_start(Checkpoint& state, const FeedSetup& setup, CoordinateMode mode) {
  Source& source = *setup.source;
  Place start = setup.options.cursor.value_or(source.default_start());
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
  state.bookmark = is_exact ? *setup.exact_cursor : Bookmark{source.resolve(start, mode)};
}

// The source's details are those of the old place, so they go too.
void move_to(Checkpoint& state, Position position) {
  state.in_transaction &= position.delivered.changes != 0;
  state.excused.clear();
  state.bookmark = {std::move(position)};
}

void move_to_end(Checkpoint& state, Source& source) {
  move_to(state, source.resolve(Now{}, state.bookmark.value().position.coordinate.mode()));
}

// The nearest coordinate at or after `coordinate` that the source can still serve.
Coordinate first_left(Coordinate coordinate, const Coordinate& earliest) {
  if (coordinate.mode() == CoordinateMode::file) {
    return coordinate.has_reached(earliest) ? coordinate : earliest;
  }
  coordinate.gtids().add(earliest.gtids());
  return coordinate;
}

void move_past_purge(Checkpoint& state, Source& source) {
  const Position old = state.bookmark.value().position;
  const Coordinate earliest = source.resolve(Earliest{}, old.coordinate.mode()).coordinate;
  Position position{first_left(old.coordinate, earliest)};
  if (position.coordinate == old.coordinate) position.delivered = old.delivered;
  if (old.xa_from) position.xa_from = first_left(*old.xa_from, earliest);
  if (position.xa_from == position.coordinate) position.xa_from.reset();
  move_to(state, std::move(position));
}

void excuse(Checkpoint& state, const Pause& pause) {
  state.excused.insert(pause.table.value_or(TableName{}));
  state.excused.insert(pause.siblings.begin(), pause.siblings.end());
}

void move_past_unrelayed(Checkpoint& state) {
  state.bookmark = past_unrelayed(state.bookmark.value());
}

bool is_about_the_log(Pause::Kind kind) {
  return kind == Pause::Kind::purged || kind == Pause::Kind::foreign_log ||
         kind == Pause::Kind::damaged_log;
}

}  // namespace

CoordinateMode mode_of(const FeedSetup& setup, const Checkpoint* stored) {
  std::optional<CoordinateMode> mode;
  if (stored != nullptr && stored->bookmark) mode = stored->bookmark->position.coordinate.mode();
  for (const std::optional<CoordinateMode> asked :
       {setup.options.coordinates, mode_of(setup.options.cursor), mode_of(setup.until)}) {
    if (!mode) mode = asked;
    if (!asked || asked == mode) continue;
    const bool by_gtid = mode == CoordinateMode::gtid;
    throw UsageError{
        fmt::format("file and GTID coordinates are mixed: this feed goes by {}",
                    by_gtid ? "GTIDs" : "files and offsets"),
        Fix{by_gtid ? "give every coordinate as GTIDs"
                    : "give every coordinate as a file and an offset, like binlog.000042:1234"}};
  }
  if (!mode && setup.exact_cursor) mode = mode_of(setup.exact_cursor->position);
  return mode.value_or(CoordinateMode::file);
}

Checkpoint first_checkpoint(const FeedSetup& setup, CoordinateMode mode) {
  const FeedOptions& options = setup.options;
  Checkpoint state;
  if (options.initial_scan == InitialScan::only) {
    state.clock.wall = setup.source->time();
  } else {
    choose_start(state, setup, mode);
  }
  if (options.end_time) state.end_time = time_of(*options.end_time, *setup.source);
  if (!setup.durable && options.initial_scan == InitialScan::no &&
      options.excluded_columns.empty()) {
    return state;
  }

  // Listed after the start is chosen, so that a table made meanwhile is in one or the other.
  Topics topics{state, options.full_table_name};
  for (const TableSummary& table : setup.source->tables(setup.filter)) {
    topics.claim(table.name);
    if (options.initial_scan != InitialScan::no) {
      state.scans.push_back({table.name, table.estimated_rows});
    }
  }
  return state;
}

std::string rescan(Checkpoint& state, const std::optional<Pause>& pause, const FeedSetup& setup) {
  Source& source = *setup.source;
  if (!source.now()) {
    throw UsageError{"tables cannot be rescanned from the binlog files at " + source.name(),
                     Fix{"give the server as the source, or use --skip"}};
  }
  TableFilter readable = setup.filter;
  if (!setup.rescanned.empty()) readable.tables = setup.rescanned;
  if (!pause || !pause->table || setup.rescans_every_table) {
    source.prepare(readable, {.streams = false, .scans = true, .is_new = false});
  }
  if (pause && is_about_the_log(pause->kind)) move_to_end(state, source);
  if (pause && pause->kind == Pause::Kind::unrelayed) move_past_unrelayed(state);
  if (pause && pause->kind == Pause::Kind::change) excuse(state, *pause);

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
  for (const TablePattern& pattern : chosen.tables) {
    const TableFilter one{.tables = {pattern}, .ignore_case = chosen.ignore_case};
    if (std::ranges::none_of(state.scans, [&](auto& scan) { return one.watches(scan.table); })) {
      throw UsageError{"the feed has no table " + pattern.text(),
                       Fix{"name tables that it watches, or none to rescan them all"}};
    }
  }
  if (setup.open_sink()->tables() == nullptr) {
    log::warn("a rescan cannot take back rows that were deleted in the gap; {}",
              setup.options.scan_markers
                  ? "consumers can sweep those that have no message between the scan markers"
                  : "a feed WITH scan_markers lets its consumers sweep them");
  }
  if (pause) return "rescan after: " + pause->cause;
  return "rescan of " + (chosen.tables.empty() ? "every table" : join(names, ", "));
}

std::string skip(Checkpoint& state, const Pause& pause, const FeedSetup& setup) {
  if (pause.kind == Pause::Kind::change) {
    excuse(state, pause);
  } else if (pause.kind == Pause::Kind::scan) {
    std::erase_if(state.scans, [&](const TableScan& scan) { return scan.table == pause.table; });
    state.awaits_full_rescan &= !state.scans.empty();
  } else if (pause.kind == Pause::Kind::refused_in_scan) {
    for (TableScan& scan : state.scans) scan.skips_refused |= scan.table == pause.table;
  } else if (pause.kind == Pause::Kind::exposure) {
    state.guarded[pause.table.value()].is_accepted = true;
  } else if (pause.kind == Pause::Kind::unrelayed) {
    move_past_unrelayed(state);
  } else if (pause.kind == Pause::Kind::purged) {
    move_past_purge(state, *setup.source);
  } else if (is_about_the_log(pause.kind)) {
    move_to_end(state, *setup.source);
  }
  return "skip: " + pause.cause;
}

}  // namespace tailrace
