#pragma once

#include <optional>

#include "feed/checkpoint/checkpoint.h"
#include "feed/feed_setup.h"
#include "feed/pause.h"

// The checkpoints that do not come from delivering: a new feed's, and those that answer a pause.
namespace tailrace {

// A stored feed keeps its mode. Throws UsageError where the two kinds are mixed.
[[nodiscard]] CoordinateMode mode_of(const FeedSetup& setup, const Checkpoint* stored);

// The clock is 0 if only the stream can tell the time of the start.
[[nodiscard]] Checkpoint first_checkpoint(const FeedSetup& setup, CoordinateMode mode);

// Each returns the decision, for the job's history. Both are idempotent.
[[nodiscard]] std::string rescan(Checkpoint& state, const std::optional<Pause>& pause,
                                 const FeedSetup& setup);
[[nodiscard]] std::string skip(Checkpoint& state, const Pause& pause, const FeedSetup& setup);

}  // namespace tailrace
