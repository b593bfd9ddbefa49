#pragma once

#include <optional>
#include <string>

#include "base/settings/properties.h"
#include "connectors/kafka/client/reader.h"

namespace tailrace::migrate {

// How to reach a Kafka cluster, from the client properties that Kafka's own tools take.
struct KafkaAccess {
  std::string brokers;
  Properties security;  // In Java's words, with secrets.
  kafka::ClientSettings settings;
  kafka::Isolation isolation = kafka::Isolation::uncommitted;  // Java's default.

  // Settings that are not about connecting are left out. `file` is for messages. Throws Error.
  [[nodiscard]] static KafkaAccess of(const std::string& brokers, const Properties& properties,
                                      const std::string& file);
};

}  // namespace tailrace::migrate
