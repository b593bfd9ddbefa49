#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "feed/feed_store.h"
#include "feed/milestones.h"
#include "feed/monitor.h"
#include "feed/options.h"
#include "feed/pause.h"
#include "source/source.h"

namespace tailrace {

enum class Answer { none, rescan, skip };

// What a feed is made of. The source and the store outlive it.
struct FeedSetup {
  Source* source = nullptr;
  FeedStore* store = nullptr;
  std::function<std::unique_ptr<Sink>()> open_sink;
  FeedOptions options;
  TableFilter filter;
  // Its store outlives the process, so it pauses at a gap and commits as it goes.
  bool durable = false;
  // Where a new feed starts, if more is known of `options.cursor` than its time.
  std::optional<Bookmark> exact_cursor;
  std::optional<Place> until;  // Unlike `end_time`, it holds for this process only.
  Answer answer = Answer::none;
  std::vector<TablePattern> rescanned;  // If any, a rescan reads these and answers no pause.
  bool rescans_every_table = false;     // Even if the pause that it answers is about one.
  ResumeCommands commands;
  std::shared_ptr<FeedMonitor> monitor = std::make_shared<FeedMonitor>();
  std::shared_ptr<Milestones> milestones = std::make_shared<Milestones>();
  std::stop_token stop;
  // If this is stopped too, the feed first finishes the transaction that it is in.
  std::stop_token stop_at_boundary;
};

[[nodiscard]] inline TableFilter filter_of(std::vector<TablePattern> tables,
                                           const FeedOptions& options) {
  return {std::move(tables), options.excluded_tables, options.excluded_columns,
          options.vouched_tables};
}

}  // namespace tailrace
