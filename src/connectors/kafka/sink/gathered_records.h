#pragma once

#include <vector>

#include "connectors/kafka/client/client.h"

namespace tailrace::kafka {

// Small records of one topic, without headers, that librdkafka gets in one call. Given singly, each
// costs it two readings of the clock and a lock on the topic.
class GatheredRecords {
 public:
  static constexpr std::size_t most_bytes = 32 << 10;

  [[nodiscard]] bool has_room(const rd_kafka_topic_t* topic, std::size_t bytes) const;
  // Needs room, or to be empty and a record within `most_bytes`. An empty key or value is null.
  void add(rd_kafka_topic_t* topic, std::int32_t partition, Bytes key, Bytes value);
  // Keeps the records that are refused, and says why. No later one of their partitions is taken.
  [[nodiscard]] rd_kafka_resp_err_t hand_over();

  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] rd_kafka_topic_t* topic() const { return topic_; }

 private:
  char* keep(Bytes bytes);

  rd_kafka_topic_t* topic_ = nullptr;
  std::vector<char> bytes_ = std::vector<char>(most_bytes);  // Never grows: records point into it.
  std::size_t used_bytes_ = 0;
  std::vector<rd_kafka_message_t> records_;
};

}  // namespace tailrace::kafka
