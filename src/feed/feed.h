#pragma once

#include "feed/feed_setup.h"

namespace tailrace {

// Runs a feed from its stored checkpoint, or anew, until its end or a request to stop. Once it has
// a checkpoint it outlasts every TransientError. Throws FeedPaused, or another Error.
void run_feed(FeedSetup setup);

}  // namespace tailrace
