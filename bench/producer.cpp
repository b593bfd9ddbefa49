// The speed limit for any writer to Kafka: sends records that are ready in memory, without copying
// them and without transactions, and waits for all replicas. It shares no code with tailrace.
//
//   producer save BROKERS TOPIC FILE    writes the topic's committed records to FILE
//   producer send BROKERS TOPIC FILE    sends those of FILE to its only partition
//
// `save` prints how many records it read, and their bytes. In FILE each is 4 bytes of the key's
// size, 4 of the value's, the key and the value.

#include <fcntl.h>
#include <librdkafka/rdkafka.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Sizes = std::array<std::uint32_t, 2>;
using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;
using Topic = std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)>;

constexpr int timeout_ms = 60'000;

void require(bool succeeded, const char* why) {
  if (!succeeded) throw std::runtime_error{why};
}

// Only failures are reported.
void on_delivery(rd_kafka_t*, const rd_kafka_message_t* message, void*) {
  std::fprintf(stderr, "producer: %s\n", rd_kafka_err2str(message->err));
}

Client connect(rd_kafka_type_t type, const std::map<std::string, std::string>& settings) {
  char why[512];
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : settings) {
    require(rd_kafka_conf_set(conf, name.c_str(), value.c_str(), why, sizeof why) == 0, why);
  }
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
  Client client{rd_kafka_new(type, conf, why, sizeof why), rd_kafka_destroy};
  require(client != nullptr, why);
  return client;
}

int partition_count(const Client& client, const Topic& topic) {
  const rd_kafka_metadata_t* metadata = nullptr;
  require(rd_kafka_metadata(client.get(), 0, topic.get(), &metadata, timeout_ms) == 0,
          "the broker does not answer");
  const int count = metadata->topics->partition_cnt;
  rd_kafka_metadata_destroy(metadata);
  return count;
}

void save(const std::string& brokers, const std::string& name, const std::string& path) {
  const Client client = connect(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers},
                                                    {"isolation.level", "read_committed"},
                                                    {"enable.partition.eof", "true"},
                                                    {"fetch.wait.max.ms", "10"},
                                                    {"queued.min.messages", "10000000"},
                                                    {"queued.max.messages.kbytes", "500000"}});
  const Topic topic{rd_kafka_topic_new(client.get(), name.c_str(), nullptr),
                    rd_kafka_topic_destroy};
  const std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)> queue{
      rd_kafka_queue_new(client.get()), rd_kafka_queue_destroy};
  const int partitions = partition_count(client, topic);
  for (int i = 0; i < partitions; ++i) {
    require(rd_kafka_consume_start_queue(topic.get(), i, 0, queue.get()) == 0,
            "the topic cannot be read");
  }
  std::ofstream file{path, std::ios::binary};
  std::size_t records = 0;
  std::size_t bytes = 0;
  for (int ended = 0; ended < partitions;) {
    const std::unique_ptr<rd_kafka_message_t, decltype(&rd_kafka_message_destroy)> message{
        rd_kafka_consume_queue(queue.get(), timeout_ms), rd_kafka_message_destroy};
    require(message != nullptr, "the topic did not end");
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      ++ended;
      continue;
    }
    require(message->err == 0, rd_kafka_err2str(message->err));
    const Sizes sizes{static_cast<std::uint32_t>(message->key_len),
                      static_cast<std::uint32_t>(message->len)};
    file.write(reinterpret_cast<const char*>(&sizes), sizeof sizes);
    file.write(static_cast<const char*>(message->key), sizes[0]);
    file.write(static_cast<const char*>(message->payload), sizes[1]);
    ++records;
    bytes += message->key_len + message->len;
  }
  for (int i = 0; i < partitions; ++i) rd_kafka_consume_stop(topic.get(), i);
  require(file.flush().good(), "FILE cannot be written");
  std::printf("%zu %zu\n", records, bytes);
}

void send_all(const std::string& brokers, const std::string& name, const std::string& path) {
  const std::size_t size = std::filesystem::file_size(path);
  void* file = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, open(path.c_str(), O_RDONLY), 0);
  require(file != MAP_FAILED, "FILE cannot be read");
  const Client client = connect(RD_KAFKA_PRODUCER, {{"bootstrap.servers", brokers},
                                                    {"enable.idempotence", "true"},
                                                    {"linger.ms", "1000"},
                                                    {"socket.nagle.disable", "true"},
                                                    {"delivery.report.only.error", "true"}});
  const Topic topic{rd_kafka_topic_new(client.get(), name.c_str(), nullptr),
                    rd_kafka_topic_destroy};
  // Asking also spares its start a wait for the client's timers.
  require(partition_count(client, topic) == 1, "the topic must have one partition");
  for (char *next = static_cast<char*>(file), *end = next + size; next < end;) {
    Sizes sizes;
    std::memcpy(&sizes, next, sizeof sizes);
    char* key = next + sizeof sizes;
    char* value = key + sizes[0];
    while (rd_kafka_produce(topic.get(), 0, 0, value, sizes[1], key, sizes[0], nullptr) != 0) {
      require(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL, "a record was refused");
      rd_kafka_poll(client.get(), 2);
    }
    next = value + sizes[1];
  }
  require(rd_kafka_flush(client.get(), timeout_ms) == 0, "the last records were not taken");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  require(arguments.size() == 4 && (arguments[0] == "save" || arguments[0] == "send"),
          "usage: producer save|send BROKERS TOPIC FILE");
  (arguments[0] == "save" ? save : send_all)(arguments[1], arguments[2], arguments[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "producer: %s\n", error.what());
  return 1;
}
