#pragma once

#include <span>

#include "connectors/kafka/sink/gathered_records.h"
#include "connectors/kafka/sink/known_topics.h"

namespace tailrace::kafka {

// Turns a feed's messages into records. Fails as a Sink does.
class Producer {
 public:
  // With a `transactional_id`, the caller begins and ends transactions on `client`.
  Producer(const Destination& destination, const SinkOptions& options,
           const std::string& transactional_id, const std::stop_token& stop);

  [[nodiscard]] Client& client() { return client_; }
  [[nodiscard]] KnownTopics& topics() { return topics_; }

  // Throws RowRefused for a record that its topic will not take, which `send` must then not get.
  // If only the broker can tell, a later call throws TransientError, and the next run knows.
  void check(const Message& message);
  void send(const Message& message);
  void send_everywhere(std::span<const std::string_view> feed_topics,
                       const std::function<Bytes(std::string_view)>& value_for);
  void send_plain(const Partition& partition, Bytes key, Bytes value);
  // Returns once the brokers have all that was sent.
  void flush();

 private:
  using Topic = KnownTopics::Topic;
  using Headers = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;

  void check_size(const Message& message, const Topic& topic) const;
  [[nodiscard]] std::int32_t partition_for(const Message& message, const Topic& topic) const;
  void produce(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message);
  void enqueue_alone(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message,
                     Headers headers);
  void enqueue_gathered();
  void enqueue(rd_kafka_topic_t* topic, auto attempt);
  void keep_pace(std::size_t new_bytes);
  void require_delivered();
  [[noreturn]] void learn_size(const Undelivered& lost);

  const Destination& destination_;
  const SinkOptions& options_;
  bool is_transactional_;
  std::size_t batch_bytes_;
  std::size_t record_bytes_;
  Client client_;
  GatheredRecords gathered_;
  KnownTopics topics_;
  std::uint64_t produced_bytes_ = 0;  // Of keys and values.
  std::size_t unpolled_bytes_ = 0;
};

}  // namespace tailrace::kafka
