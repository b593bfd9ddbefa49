#include "connectors/kafka/sink/producer.h"

#include <fmt/core.h>

#include <cstdlib>
#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::kafka {
namespace {

constexpr std::size_t queue_bytes = 64 << 20;
constexpr std::size_t queue_records = 100'000;
static_assert(TopicLimits::largest_record_bytes < queue_bytes);
// For each request librdkafka allocates as much as is queued, up to its limit on a record, and
// about 30 bytes for each record of a full batch. Past the threshold in main.cpp, every request
// would fault in new pages. By default, topics allow less than this size anyway.
constexpr std::size_t usual_record_bytes = 1'100'000;
constexpr std::size_t batch_records = 10'000;
constexpr std::size_t framing_bytes = 128;  // At most, of a batch and of its one record.
constexpr std::size_t header_framing_bytes = 10;
// A poll frees the delivered records, on the thread that allocated them. Asked to report only
// failures, librdkafka would free them on its sending thread, and both would fight for locks.
constexpr std::size_t bytes_between_polls = 256 << 10;
// Spread over many partitions, a full queue has no full batch, and only a flush ends its lingering.
constexpr int flush_when_full_ms = 50;
// Beside the batch that each partition is filling. More would only wait, and leave the cache.
constexpr std::size_t batches_ahead = 5;

ClientSettings for_producing(const Destination& destination, const SinkOptions& config,
                             std::size_t batch_bytes, std::size_t record_bytes,
                             const std::string& transactional_id) {
  const FlushLimits& flush = config.flush;
  // librdkafka spins while records that have lingered long enough wait for a busy broker. In a
  // transaction they may as well linger, as nobody sees them before the commit, which sends them.
  const auto linger = std::clamp<std::int64_t>(flush.frequency / std::chrono::milliseconds{1},
                                               transactional_id.empty() ? 5 : 1000, 10'000);
  const auto within = [](std::uint64_t wanted, std::size_t most) {
    return std::to_string(wanted == 0 ? most : std::min<std::uint64_t>(wanted, most));
  };
  Config settings{{"client.id", config.client_id},
                  {"acks", std::to_string(config.required_acks)},
                  {"compression.codec", config.compression},
                  {"compression.level", std::to_string(config.compression_level.value_or(-1))},
                  {"linger.ms", std::to_string(linger)},
                  {"batch.size", within(flush.bytes, batch_bytes)},
                  {"batch.num.messages", within(flush.messages, batch_records)},
                  {"message.max.bytes", std::to_string(record_bytes)},
                  {"queue.buffering.max.kbytes", std::to_string(queue_bytes >> 10)},
                  {"queue.buffering.max.messages", std::to_string(queue_records)},
                  {"retry.backoff.ms", "20"},
                  {"isolation.level", "read_uncommitted"}};  // For a topic's true end.
  if (transactional_id.empty()) {
    settings["max.in.flight"] = "1";  // Or a retry could overtake.
  } else {
    settings["transactional.id"] = transactional_id;
    settings["transaction.timeout.ms"] =
        std::to_string(destination.learned->transaction_timeout().count());
  }
  return destination.settings.with(std::move(settings));
}

void for_each_header(const Message& message, const SinkOptions& options, auto use) {
  if (message.routing != nullptr) {
    for (const auto& [name, value] : message.routing->headers) use(name, value);
  }
  for (const auto& [name, value] : options.extra_headers) use(name, value);
}

bool has_null_key(const Message& message) {
  return (message.key.empty() || (message.is_row && message.key == "[]")) &&
         (message.routing == nullptr || !message.routing->has_empty_key);
}

std::string record_name(const Message& message, const SinkOptions& options) {
  const std::string table = message.table != nullptr ? message.table->text() : "a transaction";
  const Bytes key = options.hides_keys ? "redacted" : message.key;
  if (has_null_key(message)) return "a record of " + table;
  return fmt::format("the record of {} with the key {}", table,
                     quoted_excerpt(key.starts_with('\0') ? "0x" + to_hex(key) : std::string{key}));
}

Fix make_room(std::string_view topic) {
  return {
      fmt::format("raise max.message.bytes of {} (the broker's message.max.bytes is its "
                  "default), up to our limit of {}",
                  topic, TopicLimits::largest_record_bytes)};
}

}  // namespace

Producer::Producer(const Destination& destination, const SinkOptions& options,
                   const std::string& transactional_id, const std::stop_token& stop)
    : destination_{destination},
      options_{options},
      is_transactional_{!transactional_id.empty()},
      batch_bytes_{destination.learned->batch_bytes},
      // Without transactions, starting again for a large record would repeat others.
      record_bytes_{is_transactional_ && !destination.learned->has_large_records
                        ? usual_record_bytes
                        : queue_bytes},
      client_{RD_KAFKA_PRODUCER,
              for_producing(destination, options, batch_bytes_, record_bytes_, transactional_id),
              stop},
      topics_{client_, destination, options, batch_bytes_} {}

void Producer::check(const Message& message) {
  const Topic& topic = topics_.of(message);
  std::size_t bytes = framing_bytes + message.key.size() + message.value.size();
  for_each_header(message, options_, [&](Bytes name, Bytes value) {
    bytes += header_framing_bytes + name.size() + value.size();
  });
  if (bytes > topic.limits.most_bytes()) check_size(message, topic);
  if (topic.limits.needs_keys() && has_null_key(message)) {
    throw RowRefused{fmt::format("{} has no key, and the topic {} is compacted",
                                 record_name(message, options_), topic.name),
                     Fix{"a compacted topic takes no record without a key; set its cleanup.policy "
                         "to delete"}};
  }
  if (message.routing == nullptr || message.routing->timestamp_ms == 0 ||
      topic.limits.takes_timestamp(message.routing->timestamp_ms, std::chrono::system_clock::now()))
    return;
  throw RowRefused{
      fmt::format("{} has a time too far from now for the topic {}", record_name(message, options_),
                  topic.name),
      Fix{"raise its message.timestamp.before.max.ms or message.timestamp.after.max.ms"}};
}

void Producer::check_size(const Message& message, const Topic& topic) const {
  RecordParts record{has_null_key(message) ? Bytes{} : message.key, message.value};
  for_each_header(message, options_,
                  [&](Bytes name, Bytes value) { record.headers.emplace_back(name, value); });
  const std::optional<std::size_t> bytes = topic.limits.excess_of(record);
  if (!bytes) return;
  throw RowRefused{
      fmt::format("{} takes {} bytes, too many for the topic {}, whose max.message.bytes allows "
                  "at most {}",
                  record_name(message, options_), *bytes, topic.name, topic.limits.most_bytes()),
      destination_.is_event_hubs ? Fix{"Event Hubs takes 1 MB; leave large columns out of the feed"}
                                 : make_room(topic.name)};
}

std::int32_t Producer::partition_for(const Message& message, const Topic& topic) const {
  if (topic.partitions == 1) return 0;
  if (message.routing != nullptr && message.routing->hash) {
    return std::abs(*message.routing->hash % topic.partitions);
  }
  // Rows without a key stay in order by sharing a partition.
  const bool has_key =
      !message.key.empty() || (message.routing != nullptr && message.routing->has_empty_key);
  return partition_of(has_key ? message.key : message.topic, options_.partition_algorithm,
                      topic.partitions);
}

void Producer::send(const Message& message) {
  const Topic& topic = topics_.of(message);
  if (!message.is_row) {
    for (std::int32_t i = 0; i < topic.partitions; ++i) produce(topic.handle, i, message);
  } else if (has_null_key(message)) {
    Message keyless = message;
    keyless.key = {};
    produce(topic.handle, partition_for(keyless, topic), keyless);
  } else {
    produce(topic.handle, partition_for(message, topic), message);
  }
}

void Producer::send_everywhere(std::span<const std::string_view> feed_topics,
                               const std::function<Bytes(std::string_view)>& value_for) {
  std::set<std::string> done;
  for (const std::string_view name : feed_topics) {
    if (!done.insert(topics_.of({.topic = name}).name).second) continue;
    send({.topic = name, .value = value_for(name), .is_row = false});
  }
}

// This record is not gathered: on a topic that librdkafka has not looked up, it would add partition
// -1 to the transaction, which then fails.
void Producer::send_plain(const Partition& partition, Bytes key, Bytes value) {
  enqueue_alone(client_.topic(partition.topic), partition.number, {.value = value, .key = key}, {});
  keep_pace(key.size() + value.size());
}

void Producer::enqueue(rd_kafka_topic_t* topic, auto attempt) {
  const rd_kafka_resp_err_t code = attempt();
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const std::string_view name = rd_kafka_topic_name(topic);
  if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && record_bytes_ < queue_bytes) {
    destination_.learned->has_large_records = true;
    throw TransientError{fmt::format("the topic {} needs a client for larger records", name)};
  }
  client_.await(fmt::format("write to the topic {}", name), [&] {
    rd_kafka_flush(client_.handle(), flush_when_full_ms);
    require_delivered();
    return attempt();
  });
}

void Producer::produce(rd_kafka_topic_t* topic, std::int32_t partition, const Message& message) {
  Headers headers;
  for_each_header(message, options_, [&](Bytes name, Bytes value) {
    if (!headers) headers.reset(rd_kafka_headers_new(0));
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(),
                        std::ssize(value));
  });
  const std::size_t bytes = message.key.size() + message.value.size();
  // Outside a transaction, readers would be kept waiting for what is gathered.
  if (is_transactional_ && !headers && bytes <= GatheredRecords::most_bytes) {
    if (!gathered_.has_room(topic, bytes)) enqueue_gathered();
    gathered_.add(topic, partition, message.key, message.value);
  } else {
    enqueue_alone(topic, partition, message, std::move(headers));
  }
  keep_pace(bytes);
}

void Producer::enqueue_gathered() {
  if (!gathered_.empty()) enqueue(gathered_.topic(), [&] { return gathered_.hand_over(); });
}

void Producer::enqueue_alone(rd_kafka_topic_t* topic, std::int32_t partition,
                             const Message& message, Headers headers) {
  enqueue_gathered();
  static const Routing usual;
  const Routing& routing = message.routing != nullptr ? *message.routing : usual;
  const auto or_null = [](Bytes bytes, bool may_be_empty) {
    return const_cast<char*>(!bytes.empty() ? bytes.data() : may_be_empty ? "" : nullptr);
  };
  char* const key = or_null(message.key, routing.has_empty_key);
  char* const value = or_null(message.value, routing.has_empty_value);
  enqueue(topic, [&] {
    // The first call is the cheaper, but only the second takes headers and returns its error.
    if (!headers && rd_kafka_produce(topic, partition, RD_KAFKA_MSG_F_COPY, value,
                                     message.value.size(), key, message.key.size(), nullptr) == 0) {
      return RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    return rd_kafka_producev(
        client_.handle(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION, partition,
        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key, message.key.size(),
        RD_KAFKA_VTYPE_VALUE, value, message.value.size(), RD_KAFKA_VTYPE_TIMESTAMP,
        routing.timestamp_ms, headers ? RD_KAFKA_VTYPE_HEADERS : RD_KAFKA_VTYPE_END, headers.get(),
        RD_KAFKA_VTYPE_END);
  });
  std::ignore = headers.release();
}

void Producer::keep_pace(std::size_t new_bytes) {
  produced_bytes_ += new_bytes;
  unpolled_bytes_ += new_bytes + framing_bytes;
  if (unpolled_bytes_ < bytes_between_polls) return;
  unpolled_bytes_ = 0;
  rd_kafka_poll(client_.handle(), 0);
  const std::uint64_t reported = client_.reported_bytes();
  if (produced_bytes_ - reported <=
      (topics_.partitions() + batches_ahead) * Learned::largest_batch_bytes)
    return;
  // With that much on its way, some batch is full, so a report will come without any lingering.
  client_.await("write records", [&] {
    rd_kafka_poll(client_.handle(), Client::try_ms);
    require_delivered();
    return client_.reported_bytes() > reported ? RD_KAFKA_RESP_ERR_NO_ERROR
                                               : RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
}

void Producer::flush() {
  enqueue_gathered();
  int waiting = 0;
  // The timeout starts anew for as long as records get through.
  for (bool is_done = false; !is_done;) {
    waiting = rd_kafka_outq_len(client_.handle());
    client_.await("write records", [&] {
      const rd_kafka_resp_err_t code = rd_kafka_flush(client_.handle(), Client::try_ms);
      require_delivered();
      is_done = code == RD_KAFKA_RESP_ERR_NO_ERROR;
      return rd_kafka_outq_len(client_.handle()) < waiting ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
    });
  }
}

void Producer::require_delivered() {
  const std::optional<Undelivered>& lost = client_.undelivered();
  if (!lost) return;
  if (lost->code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
      lost->code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE) {
    learn_size(*lost);
  }
  const Topic* topic = topics_.named(lost->topic);
  if (lost->code == RD_KAFKA_RESP_ERR_INVALID_RECORD && lost->has_null_key && topic != nullptr &&
      topic->limits.may_need_keys()) {
    Refusals refusals = destination_.learned->refusals_of(lost->topic);
    refusals.needs_keys = true;
    destination_.learned->note(lost->topic, refusals);
    throw TransientError{
        fmt::format("the topic {} has refused a record without a key", lost->topic)};
  }
  client_.fail("write to the topic " + lost->topic, lost->code);
}

// A broker refuses a whole batch, so a record is known to be too large only if it went alone. Each
// failure lowers a bound, and so the runs come to an end.
void Producer::learn_size(const Undelivered& lost) {
  Learned& learned = *destination_.learned;
  if (lost.records > 1 && lost.largest_bytes < batch_bytes_) {
    const std::size_t bytes = lost.bytes + (lost.records * header_framing_bytes) + framing_bytes;
    learned.batch_bytes = std::max<std::size_t>(std::min(batch_bytes_, bytes) / 2, 1);
    throw TransientError{fmt::format("the topic {} needs smaller batches", lost.topic)};
  }
  const RecordParts record{lost.key, lost.value, {lost.headers.begin(), lost.headers.end()}};
  const Topic* topic = topics_.named(lost.topic);
  const std::size_t bytes = (topic != nullptr ? topic->limits : TopicLimits{}).measure(record);
  const bool is_checkpoint = lost.topic == destination_.checkpoints.topic;
  const std::string cause = fmt::format("the topic {} has refused {} of {} bytes", lost.topic,
                                        is_checkpoint ? "a checkpoint" : "a record", bytes);
  Refusals refusals = learned.refusals_of(lost.topic);
  if (is_checkpoint || bytes > refusals.most_bytes) throw Error{cause, make_room(lost.topic)};
  refusals.most_bytes = bytes - 1;
  learned.note(lost.topic, refusals);
  learned.batch_bytes = std::min(batch_bytes_, refusals.most_bytes);
  throw TransientError{cause, make_room(lost.topic)};
}

}  // namespace tailrace::kafka
