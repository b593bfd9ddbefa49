#pragma once

#include "connectors/kafka/client/cluster.h"
#include "feed/checkpoint/stored_checkpoint.h"

namespace tailrace::kafka {

// A job's record in the checkpoints' topic. Its key is the job's id.
struct LoggedCheckpoint {
  std::uint64_t sequence = 0;   // One more with each transaction.
  std::uint64_t writer = 0;     // Random, for each run.
  StoredCheckpoint checkpoint;  // Each part is a record of its own, with the key JOB/DIGEST.

  [[nodiscard]] std::string bytes() const;
};

// What the sink keeps in the store: which record the store's checkpoint goes with.
struct LogNotes {
  std::uint64_t sequence = 0;
  std::int64_t offset = 0;      // Any later record of the job is at or after it.
  std::uint64_t parts_sum = 0;  // HeldParts::sum of the parts that the topic has.

  // Nothing if `bytes` is empty.
  [[nodiscard]] static std::optional<LogNotes> parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;
};

// Makes the topic, or checks that the one that is there keeps each job's last record.
void prepare_checkpoint_topic(Client& client, const std::string& topic);

// The job's last committed record in `span`, if it is later than `notes`. Parts from before those
// notes come from `stored`, the checkpoint that goes with them.
[[nodiscard]] std::optional<LoggedCheckpoint> find_checkpoint(
    const ClientSettings& settings, const Partition& partition, std::uint64_t job_id,
    LogNotes notes, const StoredCheckpoint& stored, Span span, const std::stop_token& stop);

}  // namespace tailrace::kafka
