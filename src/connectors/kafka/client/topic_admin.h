#pragma once

#include "connectors/kafka/client/cluster.h"

// Topics' settings, and making topics, many in one request. Calls throw as the Client does.
namespace tailrace::kafka {

using TopicNames = std::set<std::string>;

// Those of the settings `names` that each topic has. A topic is left out if this user may not know.
[[nodiscard]] std::map<std::string, Config> topic_settings(Client& client, const TopicNames& topics,
                                                           std::span<const char* const> names);

inline constexpr int brokers_default = -1;

struct TopicShape {
  std::int32_t partitions = brokers_default;
  int replicas = brokers_default;
  Config settings;
};

// Why a cluster has not made a topic.
struct NotMade {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string reason;  // In the broker's words.

  // TransientError if too few brokers are up, and otherwise Refusal.
  [[noreturn]] void raise(const Client& client, const std::string& topic, const Fix& fix) const;
};

// Leaves existing topics as they are. A new one may take a moment to show.
[[nodiscard]] std::map<std::string, NotMade> create_topics(Client& client, const TopicNames& topics,
                                                           const TopicShape& shape);

// Makes the topic in the first of `shapes` that the cluster allows, and returns once it can be
// used.
void create_topic(Client& client, const std::string& topic, std::span<const TopicShape> shapes);

// For a new topic that holds state: as many as the cluster allows, up to three. A broker that is
// only restarting counts.
[[nodiscard]] int safe_replicas(Client& client, const std::string& topic);

}  // namespace tailrace::kafka
