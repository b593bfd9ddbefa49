#include "connectors/kafka/client/reader.h"

#include <set>

namespace tailrace::kafka {
namespace {

ClientSettings for_reading(const ClientSettings& settings, Isolation isolation) {
  return settings.with({{"isolation.level",
                         isolation == Isolation::committed ? "read_committed" : "read_uncommitted"},
                        {"enable.partition.eof", "true"},
                        {"enable.auto.commit", "false"},
                        {"enable.auto.offset.store", "false"},
                        {"auto.offset.reset", "earliest"},
                        {"fetch.wait.max.ms", "20"},
                        {"fetch.error.backoff.ms", "50"},
                        {"fetch.max.bytes", "8388608"},
                        {"receive.message.max.bytes", "1073741824"},
                        // A full queue stops fetching for a second. But a queued record takes 400
                        // bytes more than the size counts, so their number needs a bound too.
                        {"queued.min.messages", "200000"},
                        {"queued.max.messages.kbytes", "65536"}});
}

std::optional<Bytes> nullable(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return Bytes{static_cast<const char*>(data), size};
}

// The partitions that are being fetched.
class Fetching {
 public:
  explicit Fetching(Client& client)
      : client_{client}, queue_{rd_kafka_queue_new(client.handle())} {}
  Fetching(const Fetching&) = delete;
  Fetching& operator=(const Fetching&) = delete;
  ~Fetching() {
    while (!open_.empty()) stop(*open_.begin());
  }

  void start(const Partition& partition, std::int64_t offset) {
    if (rd_kafka_consume_start_queue(client_.topic(partition.topic), partition.number, offset,
                                     queue_.get()) != 0) {
      client_.fail("read " + partition.text(), rd_kafka_last_error());
    }
    open_.insert(partition);
  }

  void stop(const Partition& partition) {
    rd_kafka_consume_stop(client_.topic(partition.topic), partition.number);
    open_.erase(open_.find(partition));
  }

  [[nodiscard]] const std::set<Partition>& open() const { return open_; }
  [[nodiscard]] rd_kafka_message_t* next() const {
    return rd_kafka_consume_queue(queue_.get(), Client::try_ms);
  }

 private:
  Client& client_;
  Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  std::set<Partition> open_;
};

}  // namespace

Reader::Reader(const ClientSettings& settings, Isolation isolation, std::stop_token stop)
    : client_{RD_KAFKA_CONSUMER, for_reading(settings, isolation), std::move(stop)} {}

void Reader::read(const std::map<Partition, Span>& spans,
                  const std::function<void(const Record&)>& use) {
  Fetching fetching{client_};
  for (const auto& [partition, span] : spans) {
    if (span.begin < span.end) fetching.start(partition, span.begin);
  }
  Owned<rd_kafka_message_t, rd_kafka_message_destroy> message;
  const std::function<rd_kafka_resp_err_t()> fetch = [&] {
    message.reset(fetching.next());
    if (!message) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    return message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ? RD_KAFKA_RESP_ERR_NO_ERROR
                                                            : message->err;
  };
  for (Partition partition; !fetching.open().empty();) {
    client_.await("read to the end of a topic, which may hold an open transaction,", fetch);
    partition.topic = rd_kafka_topic_name(message->rkt);
    partition.number = message->partition;
    if (!fetching.open().contains(partition)) continue;
    const std::int64_t end = spans.at(partition).end;
    const bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (is_record && message->offset < end) {
      use({partition, message->offset, rd_kafka_message_timestamp(message.get(), nullptr),
           nullable(message->key, message->key_len), nullable(message->payload, message->len),
           message.get()});
    }
    if (message->offset + (is_record ? 1 : 0) >= end) fetching.stop(partition);
  }
}

}  // namespace tailrace::kafka
