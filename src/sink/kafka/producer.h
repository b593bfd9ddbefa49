#pragma once

#include <atomic>
#include <set>
#include <span>

#include "sink/kafka/cluster.h"
#include "sink/sink.h"
#include "sink/sink_options.h"

namespace tailrace::kafka {

// Where a feed's records go.
struct Destination {
  Settings settings;
  std::string topic_prefix;
  std::string topic_name;  // For every table, unless empty.
  // A client has one size of batch, which must suit every topic. So later runs remember it.
  std::shared_ptr<std::atomic<std::size_t>> batch_bytes =
      std::make_shared<std::atomic<std::size_t>>(1'000'000);

  [[nodiscard]] std::string topic_of(std::string_view feed_topic) const;
};

// Turns a feed's messages into records. Fails as a Sink does.
class Producer {
 public:
  // With a `transactional_id`, the caller begins and ends transactions on `client`.
  Producer(const Destination& destination, const SinkOptions& options,
           const std::string& transactional_id, const std::stop_token& stop);

  [[nodiscard]] Client& client() { return client_; }

  // Throws MessageRefused if `send` would for its size.
  void check(const Message& message);
  void send(const Message& message);
  void send_everywhere(std::span<const std::string_view> feed_topics, Bytes value);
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

  Topic& topic_for(const Message& message);
  [[nodiscard]] std::int32_t partition_for(const Message& message, const Topic& topic) const;
  void look_up(Topic& topic);
  void produce(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message,
               bool has_headers);
  void require_delivered();

  const Destination& destination_;
  const SinkOptions& options_;
  std::size_t batch_bytes_;
  Client client_;
  std::map<std::string, Topic, std::less<>> topics_;  // By the feed's or the routing's names.
  std::pair<const std::string, Topic>* last_topic_ = nullptr;
  std::size_t unpolled_bytes_ = 0;
};

}  // namespace tailrace::kafka
