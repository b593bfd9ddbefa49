#pragma once

#include "feed/feed_setup.h"

namespace tailrace {

// Runs a feed from its stored checkpoint, or anew, until its end or a request to stop. Once it has
// a checkpoint it outlasts every TransientError. Throws FeedPaused, or another Error.
void run_feed(FeedSetup setup);

// Two steps of `run_feed`, for callers that must know when they are done. Neither waits for a
// source or a sink to come back.

// Checks a new feed, and stores its first checkpoint.
void create_feed(FeedSetup setup);
// Stores `setup.answer` in the checkpoint of a feed that is not running.
void answer_feed(FeedSetup setup);

}  // namespace tailrace
