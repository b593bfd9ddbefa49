#pragma once

#include "feed/checkpoint/checkpoint.h"
#include "feed/feed_setup.h"

namespace tailrace {

// A cursor says where another feed has left off.
[[nodiscard]] inline bool may_reuse_destination(const FeedOptions& options) {
  return options.reuse_sink || options.cursor;
}

[[nodiscard]] NewFeed new_feed(const Checkpoint& first, const FeedSetup& setup);

// For a new feed whose first checkpoint is not stored yet, so that nothing in `sink` is its own.
// Throws Error if it would repeat what another feed has written there.
void refuse_used_destination(Sink& sink, const NewFeed& feed, const FeedOptions& options);

// For the same, if it has a cursor: raises its clock, so that its output sorts after that of the
// feed which it carries on. One that is to `end` before then only replays the past.
void follow_earlier_output(Sink& sink, const NewFeed& feed, Checkpoint& first,
                           std::optional<WallTime> end);

}  // namespace tailrace
