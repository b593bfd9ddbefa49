#include "copy/verify/lake/source_history.h"

#include <condition_variable>
#include <thread>

#include "base/log.h"
#include "connectors/mysql/source/server_source.h"
#include "feed/launcher.h"

namespace tailrace::migrate {
namespace {

constexpr unsigned most_scans = 5;

// Only what chooses rows and values is taken over. A gap that the lake's feed was told to skip must
// not be skipped here.
FeedOptions recording_options(const FeedOptions& feed) {
  FeedOptions options;
  options.sink = {.needs_before_images = true, .needs_origins = true};
  options.log = feed.log;
  options.log.coordinates.reset();
  options.transform = feed.transform;
  options.full_table_name = options.ddl = options.scan_markers = true;
  options.excluded_tables = feed.excluded_tables;
  options.excluded_columns = feed.excluded_columns;
  options.ignored_statement_tables = feed.ignored_statement_tables;
  options.on_cascade = OnGap::deliver;
  options.initial_scan = InitialScan::yes;
  options.scan_rate = feed.scan_rate;
  options.scan_parallelism = feed.scan_parallelism;
  options.scan_chunk_rows = feed.scan_chunk_rows;
  options.schema_change_policy = SchemaChangePolicy::nobackfill;
  return options;
}

// Unlike `run_feed` it gives up at a failure, as a recording cannot take back what it was given.
// It goes on when the index of cascades has the stream opened anew.
void run_until_now(FeedSetup& setup) {
  const log::QuietRepeats quiet;
  Launcher launcher{setup};
  while (launcher.launch().pump->run(false) != Pump::Outcome::ended) {
  }
}

}  // namespace

SourceHistory::SourceHistory(const LakeCheck& check, const std::stop_token& stop)
    : check_{check},
      stop_{stop},
      source_{mysql::open_server_source(check.source, {.stop = stop})},
      recording_{.hmac = &hmac_, .on_invalid_value = check.on_invalid_value, .rescans = true},
      setup_{setup_for(recording_, *source_, store_)} {
  const log::QuietRepeats quiet;
  source_->prepare(setup_.filter, {.scans = true, .log = setup_.options.log});
  for (const TableSummary& table : source_->tables(setup_.filter))
    recording_.tables[table.name].gap = "it has not been read";
  if (recording_.tables.empty())
    throw Error{"no table matches", Fix{"check the names, and this user's grants"}};
}

FeedSetup SourceHistory::setup_for(Recording& recording, Source& source, FeedStore& store) const {
  const FeedOptions options = recording_options(check_.feed);
  return {.source = &source,
          .store = &store,
          .open_sink = [&](const std::stop_token&) { return make_recording_sink(recording); },
          .options = options,
          .filter = filter_of(check_.tables, options),
          .until = Now{},
          .stop = stop_};
}

void SourceHistory::advance() {
  for (bool goes_on = true; goes_on;) {
    run_until_now(setup_);
    goes_on = false;
    for (const auto& [name, table] : recording_.tables) {
      if (table.gap.empty()) continue;
      if (table.scans >= most_scans) {
        throw Error{fmt::format("{} was read {} times, and each time the log had a gap: {}",
                                name.text(), table.scans, table.gap),
                    Fix{"run it again while that does not happen"}};
      }
      log::info("{} is read again: {}", name.text(), table.gap);
      goes_on = true;
    }
  }
}

bool SourceHistory::has_logged(const Coordinate& coordinate) try {
  return source_->resolve(Now{}, coordinate.mode()).coordinate.has_reached(coordinate);
} catch (const Error&) {
  return false;
}

std::map<TableName, RecordedTable> SourceHistory::changes_since(const Position& start,
                                                                const std::vector<TableName>& names,
                                                                Deadline deadline) try {
  std::stop_source end;
  const std::stop_callback on_stop{stop_, [&] { end.request_stop(); }};
  const std::jthread timer{[&](const std::stop_token& is_over) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_until(lock, is_over, deadline, [] { return false; });
    end.request_stop();
  }};
  Recording past{&hmac_, check_.on_invalid_value, {}, recording_.end};
  for (const TableName& name : names) past.tables[name].layout = recording_.tables.at(name).layout;
  const auto source = mysql::open_server_source(check_.source, {.stop = end.get_token()});
  MemoryStore store;
  FeedSetup setup = setup_for(past, *source, store);
  setup.options.initial_scan = InitialScan::no;
  setup.options.on_cascade = OnGap::gap;  // No index can serve the past.
  setup.options.cursor = start;
  setup.stop = end.get_token();
  run_until_now(setup);
  std::erase_if(past.tables, [](const auto& table) { return !table.second.gap.empty(); });
  return std::move(past.tables);
} catch (const Error&) {  // The position is purged, or of another log.
  return {};
} catch (const Stopped&) {
  if (stop_.stop_requested()) throw;
  return {};
}

}  // namespace tailrace::migrate
