#pragma once

#include "compat/connect/kafka_cluster.h"

namespace tailrace::migrate {

// A Kafka Connect worker, standalone or distributed, as its properties file describes it. Calls
// throw Error.
class ConnectWorker {
 public:
  ConnectWorker(std::string file, std::stop_token stop);

  // A connector's file, as properties or as the JSON of the REST API, with the converters that it
  // would get from this worker.
  [[nodiscard]] Properties connector_config(const std::string& connector_file) const;
  // Where that connector's records go.
  [[nodiscard]] KafkaAccess producer_access(const Properties& connector) const;

  // `connect_url` may be empty.
  void require_stopped(const std::string& connector, const std::string& connect_url) const;
  // The JSON that the connector has stored for this source partition, which is JSON too.
  [[nodiscard]] std::string stored_offset(const Properties& connector,
                                          const std::string& partition) const;

 private:
  [[nodiscard]] bool is_standalone() const { return !settings_.contains("offset.storage.topic"); }
  [[nodiscard]] KafkaAccess access(const Properties& settings) const;
  [[nodiscard]] bool is_running(const std::string& connector, const std::string& connect_url) const;

  std::string file_;
  Properties settings_;
  std::stop_token stop_;
};

}  // namespace tailrace::migrate
