#pragma once

#include <string>

#include "base/settings/properties.h"
#include "connectors/kafka/client/reader.h"

namespace tailrace::migrate {

// How to reach a Kafka cluster, from the client properties that Kafka's own tools take.
struct KafkaAccess {
  std::string brokers;
  Properties security;  // In Java's words, with secrets.
  kafka::ClientSettings settings;
  kafka::Config token_login;  // A sink's parameters for the same login, if it is by token.
  kafka::Isolation isolation = kafka::Isolation::uncommitted;  // Java's default.

  // Settings that are not about connecting are left out. `file` is for messages. Throws Error.
  [[nodiscard]] static KafkaAccess of(const std::string& brokers, const Properties& properties,
                                      const std::string& file);
};

// A cluster that is being looked at. Calls throw as kafka::Client does.
class KafkaCluster {
 public:
  using Offsets = std::map<kafka::Partition, std::int64_t>;

  KafkaCluster(KafkaAccess its_access, const std::stop_token& stop);

  // Empty if there is no such topic.
  [[nodiscard]] std::vector<kafka::Partition> partitions(const std::string& topic) const;
  // To their true ends.
  [[nodiscard]] std::map<kafka::Partition, kafka::Span> spans(const std::string& topic);
  void read(const std::map<kafka::Partition, kafka::Span>& spans, kafka::Isolation isolation,
            const std::function<void(const kafka::Record&)>& use) const;
  // The last value of each key in a compacted topic, and where it is.
  using Latest = std::map<std::string, std::pair<std::int32_t, std::string>>;
  [[nodiscard]] Latest latest_values(const std::string& topic,
                                     const std::function<bool(Bytes)>& is_wanted);

  [[nodiscard]] int members_of(const std::string& group);
  // Of every partition that has one.
  [[nodiscard]] Offsets committed_offsets(const std::string& group);
  void commit_offsets(const std::string& group, const Offsets& offsets);

  KafkaAccess access;
  kafka::Client client;
  kafka::Layout layout;

 private:
  using GroupQuestion =
      std::function<void(rd_kafka_t*, const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  using GroupResults = const rd_kafka_group_result_t** (*)(const rd_kafka_event_t*, std::size_t*);

  // Returns the offsets in the answer.
  Offsets ask_coordinator(const std::string& group, const std::string& action,
                          const GroupQuestion& question, GroupResults results_of);

  std::stop_token stop_;
};

}  // namespace tailrace::migrate
