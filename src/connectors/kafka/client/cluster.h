#pragma once

#include <compare>
#include <set>
#include <span>

#include "connectors/kafka/client/client.h"

// Asking a cluster about its topics. Calls throw as the Client does.
namespace tailrace::kafka {

struct Partition {
  std::string topic;
  std::int32_t number = 0;

  [[nodiscard]] std::string text() const { return topic + "-" + std::to_string(number); }

  friend auto operator<=>(const Partition&, const Partition&) = default;
};

// From the first record, to just after the last.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

struct Layout {
  static constexpr int most_replicas = 3;

  int brokers = 0;  // With those that are down, if they hold a topic that this user may see.
  std::map<std::string, std::int32_t> partition_counts;

  [[nodiscard]] int replication_factor() const { return std::min(brokers, most_replicas); }
};

[[nodiscard]] Layout layout_of(Client& client);
[[nodiscard]] std::string cluster_id(Client& client);
// Asking as a producer creates a topic, if the broker allows. Topics that are still missing
// `wait` after the last one came are left out.
[[nodiscard]] std::map<std::string, std::int32_t> partition_counts(
    Client& client, const std::set<std::string>& topics, Duration wait);
// These take in open transactions only if the client's isolation.level is read_uncommitted.
[[nodiscard]] std::map<Partition, Span> spans_of(Client& client,
                                                 const std::vector<Partition>& partitions);
[[nodiscard]] Span span_of(Client& client, const Partition& partition);

// For a message: `the topic a`, or `the topic a and 2 more`. `topics` is not empty.
[[nodiscard]] std::string some_of(const auto& topics) {
  return "the topic " + *topics.begin() +
         (topics.size() == 1 ? "" : " and " + std::to_string(topics.size() - 1) + " more");
}

using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Answer = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Question = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
// For librdkafka's admin calls. The first answer is returned even if it is an error.
[[nodiscard]] Answer ask_once(Client& client, std::string_view action, const Question& question);

}  // namespace tailrace::kafka
