#include "connectors/kafka/sink/gathered_records.h"

#include <cstring>

namespace tailrace::kafka {
namespace {

constexpr std::size_t most_records = 256;

}  // namespace

bool GatheredRecords::has_room(const rd_kafka_topic_t* topic, std::size_t bytes) const {
  return topic == topic_ && used_bytes_ + bytes <= most_bytes && records_.size() < most_records;
}

void GatheredRecords::add(rd_kafka_topic_t* topic, std::int32_t partition, Bytes key, Bytes value) {
  topic_ = topic;
  records_.push_back({.partition = partition,
                      .payload = keep(value),
                      .len = value.size(),
                      .key = keep(key),
                      .key_len = key.size()});
}

char* GatheredRecords::keep(Bytes bytes) {
  if (bytes.empty()) return nullptr;
  char* kept = bytes_.data() + used_bytes_;
  std::memcpy(kept, bytes.data(), bytes.size());
  used_bytes_ += bytes.size();
  return kept;
}

rd_kafka_resp_err_t GatheredRecords::hand_over() {
  rd_kafka_produce_batch(topic_, RD_KAFKA_PARTITION_UA,
                         RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_PARTITION, records_.data(),
                         static_cast<int>(records_.size()));
  std::erase_if(records_, [](const rd_kafka_message_t& record) {
    return record.err == RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  if (!records_.empty()) return records_.front().err;
  used_bytes_ = 0;
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace tailrace::kafka
