#pragma once

#include "connectors/kafka/client/cluster.h"
#include "feed/checkpoint/stored_checkpoint.h"

namespace tailrace::kafka {

inline const Partition checkpoint_partition{"_tailrace_checkpoints", 0};

[[nodiscard]] inline bool is_internal(const std::string& topic) {
  return topic == checkpoint_partition.topic || topic == "__consumer_offsets" ||
         topic == "__transaction_state" || topic == "__share_group_state" || topic == "_schemas";
}

// A job's record in that partition. Its key is the job's id.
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

void create_checkpoint_topic(Client& client);

// The job's last committed record in `span`, if it is later than `notes`. Parts from before those
// notes come from `stored`, the checkpoint that goes with them.
[[nodiscard]] std::optional<LoggedCheckpoint> find_checkpoint(const ClientSettings& settings,
                                                              std::uint64_t job_id, LogNotes notes,
                                                              const StoredCheckpoint& stored,
                                                              Span span,
                                                              const std::stop_token& stop);

}  // namespace tailrace::kafka
