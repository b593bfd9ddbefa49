#pragma once

#include <compare>

#include "connectors/kafka/client/client.h"

// Asking a cluster about its topics, and making them. Calls throw as the Client does.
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
  int brokers = 0;
  std::map<std::string, std::int32_t> partition_counts;

  // As safe as the cluster allows.
  [[nodiscard]] int replication_factor() const { return std::min(brokers, 3); }
};

[[nodiscard]] Layout layout_of(Client& client);
[[nodiscard]] std::string cluster_id(Client& client);
// Asking as a producer creates the topic, if the broker allows. Nothing if there is no such topic.
[[nodiscard]] std::optional<std::int32_t> partition_count(Client& client, const std::string& topic);
// Takes in open transactions only if the client's isolation.level is read_uncommitted.
[[nodiscard]] Span span_of(Client& client, const Partition& partition);

// Nothing if this user may not know.
[[nodiscard]] std::optional<std::string> topic_setting(Client& client, const std::string& topic,
                                                       std::string_view name);
// Returns once the topic can be used. Leaves an existing topic as it is.
void create_topic(Client& client, const std::string& topic, std::int32_t partitions, int replicas,
                  const ClientSettings& settings);

using Answer = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Question = std::function<void(const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
// For librdkafka's admin calls.
[[nodiscard]] Answer ask(Client& client, std::string_view action, const Question& question);
// The same, but the first answer is returned even if it is an error.
[[nodiscard]] Answer ask_once(Client& client, std::string_view action, const Question& question);

}  // namespace tailrace::kafka
