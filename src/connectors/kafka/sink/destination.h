#pragma once

#include <atomic>
#include <limits>
#include <mutex>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/naming.h"
#include "format/message_sink.h"

namespace tailrace::kafka {

inline constexpr std::size_t unlimited_bytes = std::numeric_limits<std::size_t>::max();
inline constexpr const char* usual_checkpoint_topic = "_tailrace_checkpoints";
// A hub's name begins with a letter or a digit.
inline constexpr const char* event_hubs_checkpoint_topic = "tailrace_checkpoints";

[[nodiscard]] inline bool is_others_state(const std::string& topic) {
  return topic == "__consumer_offsets" || topic == "__transaction_state" ||
         topic == "__share_group_state" || topic == "_schemas";
}

enum class Delivery { exactly_once, at_least_once };

struct SinkOptions {
  MessageShape shape;
  Delivery delivery = Delivery::exactly_once;
  PartitionAlgorithm partition_algorithm = PartitionAlgorithm::fnv1a;
  std::map<std::string, std::string> extra_headers;
  bool hides_keys = false;  // From errors, as a key may have a column that values mask.
  // These tell a table's topic before its first message.
  bool full_table_name = false;
  bool has_topic_column = false;
  bool has_resolved = false;
  // From kafka_sink_config.
  FlushLimits flush;
  int required_acks = -1;
  std::string compression = "none";
  std::optional<std::int64_t> compression_level;
  std::string client_id = "tailrace";
};

// What a broker has shown of a topic by refusing its records.
struct Refusals {
  std::size_t most_bytes = unlimited_bytes;  // As TopicLimits measures.
  bool needs_keys = false;
};

// What a feed's runs have found out. A client's sizes are fixed when it is made, and a refused
// record ends its transaction. So a run notes what it has learned and fails, and the next knows it.
class Learned {
 public:
  static constexpr std::size_t largest_batch_bytes = 1'000'000;

  std::atomic<std::size_t> batch_bytes = largest_batch_bytes;  // It must suit every topic.
  std::atomic<bool> has_large_records = false;
  // A transaction that is left open holds back readers until its timeout, so that is raised only
  // for a table's snapshot that needs it.
  std::atomic<bool> has_long_transactions = false;

  // The longer one is the most that a broker allows by default.
  [[nodiscard]] std::chrono::milliseconds transaction_timeout() const {
    return std::chrono::minutes{has_long_transactions ? 15 : 1};
  }

  [[nodiscard]] Refusals refusals_of(const std::string& topic) const;
  void note(const std::string& topic, const Refusals& refusals);
  // An operator may have changed the topic since.
  void forget_old_refusals();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<Refusals, Deadline>> refusals_;
};

// Where a feed's records go.
struct Destination {
  ClientSettings settings;
  std::string topic_prefix;
  std::string topic_name;  // For every table, unless empty.
  Partition checkpoints{usual_checkpoint_topic, 0};
  bool is_event_hubs = false;
  std::size_t service_bytes = unlimited_bytes;  // Of a batch, whatever its topic allows.
  std::shared_ptr<Learned> learned = std::make_shared<Learned>();

  [[nodiscard]] std::string topic_of(std::string_view feed_topic) const;
  [[nodiscard]] bool is_internal(const std::string& topic) const {
    return topic == checkpoints.topic || topic == usual_checkpoint_topic ||
           topic == event_hubs_checkpoint_topic || is_others_state(topic);
  }
};

[[nodiscard]] std::unique_ptr<Sink> make_sink(const Destination& destination,
                                              const SinkOptions& options,
                                              const std::stop_token& stop);

}  // namespace tailrace::kafka
