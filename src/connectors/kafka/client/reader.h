#pragma once

#include "connectors/kafka/client/cluster.h"

namespace tailrace::kafka {

// Valid for one call.
struct Record {
  const Partition& partition;
  std::int64_t offset = 0;
  std::int64_t timestamp_ms = 0;
  std::optional<Bytes> key;
  std::optional<Bytes> value;
  const rd_kafka_message_t* message = nullptr;
};

enum class Isolation { committed, uncommitted };

// Reads stretches of partitions, as a member of no group. Throws as its Client does.
class Reader {
 public:
  Reader(const ClientSettings& settings, Isolation isolation, std::stop_token stop);

  // In order within each partition. Waits for open transactions that began before a span's end.
  void read(const std::map<Partition, Span>& spans, const std::function<void(const Record&)>& use);

 private:
  Client client_;
};

}  // namespace tailrace::kafka
