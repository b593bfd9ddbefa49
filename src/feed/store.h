#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "feed/sink.h"

namespace tailrace {

// What a job has stored. Every part but the epoch is opaque to the store, and empty at first.
struct StoredFeed {
  std::uint64_t epoch = 0;
  StoredCheckpoint checkpoint;
  std::string sink_notes;
  std::string pause;  // Why the feed is paused, for whoever answers.
};

// One job's durable state, as a running feed needs it. A call that returns is durable. Writes
// throw Error once another `begin_epoch` has taken the job, and TransientError on a full disk.
class FeedStore : public CheckpointStore {
 public:
  [[nodiscard]] virtual std::uint64_t job_id() const = 0;

  // Takes a new epoch, and only then reads the state, so that no earlier owner can change it.
  [[nodiscard]] virtual StoredFeed begin_epoch() = 0;

  // An empty `pause` clears it. `message` describes the pause for people.
  virtual void save_pause(Bytes pause, std::string_view message) = 0;

  // Adds to the job's history a decision to go on past a gap.
  virtual void record_decision(std::string_view text) = 0;
};

}  // namespace tailrace
