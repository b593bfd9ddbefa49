#pragma once

#include <atomic>
#include <span>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/naming.h"
#include "connectors/kafka/sink/gathered_records.h"
#include "format/message_sink.h"

namespace tailrace::kafka {

enum class Delivery { exactly_once, at_least_once };

struct SinkOptions {
  MessageShape shape;
  Delivery delivery = Delivery::exactly_once;
  PartitionAlgorithm partition_algorithm = PartitionAlgorithm::fnv1a;
  std::map<std::string, std::string> extra_headers;
  bool hides_keys = false;  // From errors, as a key may have a column that values mask.
  // From kafka_sink_config.
  FlushLimits flush;
  int required_acks = -1;
  std::string compression = "none";
  std::optional<std::int64_t> compression_level;
  std::string client_id = "tailrace";
};

// Sizes that are fixed when a client is made. A run that finds one wrong corrects it and fails, so
// that the next run gets a new client.
struct ClientSizes {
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
};

// Where a feed's records go.
struct Destination {
  ClientSettings settings;
  std::string topic_prefix;
  std::string topic_name;  // For every table, unless empty.
  std::shared_ptr<ClientSizes> sizes = std::make_shared<ClientSizes>();  // Of all its runs.

  [[nodiscard]] std::string topic_of(std::string_view feed_topic) const;
};

// Turns a feed's messages into records. Fails as a Sink does.
class Producer {
 public:
  // With a `transactional_id`, the caller begins and ends transactions on `client`.
  Producer(const Destination& destination, const SinkOptions& options,
           const std::string& transactional_id, const std::stop_token& stop);

  [[nodiscard]] Client& client() { return client_; }

  // Throws RowRefused if `send` would for its size.
  void check(const Message& message);
  void send(const Message& message);
  void send_everywhere(std::span<const std::string_view> feed_topics,
                       const std::function<Bytes(std::string_view)>& value_for);
  void send_plain(const Partition& partition, Bytes key, Bytes value);
  // Returns once the brokers have all that was sent.
  void flush();

 private:
  struct Topic {
    std::string name;
    rd_kafka_topic_t* handle = nullptr;
    std::int32_t partitions = 0;
    std::size_t most_bytes = 0;
    std::string table;  // The last one sent, for errors.
    Deadline look_again;
  };

  using Headers = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;

  Topic& topic_for(const Message& message);
  [[nodiscard]] std::int32_t partition_for(const Message& message, const Topic& topic) const;
  void require_unshared(const std::string& name, std::string_view feed_topic) const;
  // A row that names a missing topic is refused, as the others may well be written.
  void look_up(Topic& topic, bool is_routed = false);
  void produce(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message);
  void enqueue_alone(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message,
                     Headers headers);
  void enqueue_gathered();
  void enqueue(rd_kafka_topic_t* topic, auto attempt);
  void keep_pace(std::size_t new_bytes);
  void require_delivered();

  const Destination& destination_;
  const SinkOptions& options_;
  bool is_transactional_;
  std::size_t batch_bytes_;
  std::size_t record_bytes_;
  Client client_;
  GatheredRecords gathered_;
  std::map<std::string, Topic, std::less<>> topics_;  // By the feed's or the routing's names.
  std::pair<const std::string, Topic>* last_topic_ = nullptr;
  std::int64_t partitions_ = 0;       // Of all topics.
  std::uint64_t produced_bytes_ = 0;  // Of keys and values.
  std::size_t unpolled_bytes_ = 0;
};

[[nodiscard]] std::unique_ptr<Sink> make_sink(const Destination& destination,
                                              const SinkOptions& options,
                                              const std::stop_token& stop);

}  // namespace tailrace::kafka
