#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/workers/worker_pool.h"
#include "feed/monitor.h"
#include "feed/options.h"
#include "feed/pause.h"
#include "feed/position_waiters.h"
#include "feed/source.h"
#include "feed/store.h"
#include "sql/statement.h"

namespace tailrace {

// Time and threads as a feed gets them, so that a simulation can take their place.
struct Runtime {
  std::function<Deadline()> now = Steady::now;
  std::function<void(Duration, const std::stop_token&)> sleep = sleep_for;
  WorkerPool::Scheduler scheduler;
};

// What a feed is made of. The source and the store outlive it.
struct FeedSetup {
  Source* source = nullptr;
  FeedStore* store = nullptr;
  std::function<std::unique_ptr<Sink>(const std::stop_token&)> open_sink;
  FeedOptions options;
  TableFilter filter;
  // The store outlives the process, so the feed pauses at a gap and commits as it goes.
  bool durable = false;
  // Where a new feed starts, if more is known of `options.cursor` than its time.
  std::optional<SourceCheckpoint> exact_cursor;
  std::optional<PositionSpec> until;  // Unlike `end_time`, it holds for this process only.
  Answer answer = Answer::none;
  std::vector<TablePattern> rescanned;  // If any, a rescan reads these and answers no pause.
  bool rescans_every_table = false;     // Even if the pause that it answers is about one.
  ResumeCommands commands;
  std::shared_ptr<FeedMonitor> monitor = std::make_shared<FeedMonitor>();
  std::shared_ptr<PositionWaiters> waiters = std::make_shared<PositionWaiters>();
  std::stop_token stop;
  // If this is stopped too, the feed first finishes the transaction that it is in.
  std::stop_token stop_at_boundary;
  Runtime runtime;

  // Whether the feed works out the rows of cascades, in an index of its own.
  [[nodiscard]] bool derives_cascades() const {
    return options.on_cascade == OnGap::deliver && !options.sink.applies_ddl &&
           !store->shared_folder().empty();
  }

  // A sink that keeps tables repeats an online schema change, and so needs its working tables.
  // Those would hold what a predicate or a query leaves out.
  [[nodiscard]] TableFilter stream_filter() const {
    TableFilter watched = filter;
    watched.watches_shadows = options.sink.applies_ddl && !options.transform.query &&
                              options.transform.predicates.empty();
    return watched;
  }
};

[[nodiscard]] inline TableFilter filter_of(std::vector<TablePattern> tables,
                                           const FeedOptions& options) {
  TableFilter filter{std::move(tables), options.excluded_tables, options.excluded_columns,
                     options.ignored_statement_tables};
  filter.masks = options.sink.masks;
  const Transform& transform = options.transform;
  std::ranges::copy(transform.masks, std::back_inserter(filter.excluded_columns));
  for (const TablePredicate& each : transform.predicates)
    filter.judged_columns.merge(column_names_in(each.condition));
  if (transform.query && transform.query->where)
    filter.judged_columns.merge(column_names_in(*transform.query->where));
  return filter;
}

}  // namespace tailrace
