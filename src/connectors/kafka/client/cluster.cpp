#include "connectors/kafka/client/cluster.h"

#include <span>

namespace tailrace::kafka {
namespace {

using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

// A try starts its request anew, so it must outlast a slow answer.
constexpr int question_ms = 3000;
constexpr int longest_question_ms = 8000;
constexpr int connect_period_ms = 60;  // librdkafka begins at most one connection in 50.
constexpr Duration new_topic_wait = std::chrono::seconds{5};

rd_kafka_resp_err_t fetch_metadata(Client& client, rd_kafka_topic_t* topic, int wait_ms,
                                   Metadata& into) {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto code =
      rd_kafka_metadata(client.handle(), topic == nullptr ? 1 : 0, topic, &metadata, wait_ms);
  into.reset(metadata);
  return code;
}

}  // namespace

Layout layout_of(Client& client) {
  Metadata metadata;
  // This is a client's first question, and a refused login is heard only between tries.
  int wait_ms = Client::try_ms / 2;
  client.await("list the topics", [&] {
    wait_ms = std::min(2 * wait_ms, longest_question_ms);
    return fetch_metadata(client, nullptr, wait_ms, metadata);
  });
  Layout layout{.brokers = metadata->broker_cnt};
  for (const auto& topic : std::span{metadata->topics, metadata->topics + metadata->topic_cnt}) {
    layout.partition_counts[topic.topic] = topic.partition_cnt;
  }
  return layout;
}

std::string cluster_id(Client& client) {
  Owned<char, std::free> id;
  client.await("learn the cluster's id", [&] {
    id.reset(rd_kafka_clusterid(client.handle(), connect_period_ms));
    if (id) return RD_KAFKA_RESP_ERR_NO_ERROR;
    // That call only waits. A transactional client may have spent its first try to connect before
    // it knew of a broker, and unless it is asked something, it makes the next a second later.
    Metadata ignored;
    fetch_metadata(client, nullptr, Client::try_ms, ignored);
    return RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
  return id.get();
}

std::optional<std::int32_t> partition_count(Client& client, const std::string& topic) {
  std::optional<std::int32_t> count;
  std::optional<Deadline> missing_since;
  client.await("look up the topic " + topic, [&] {
    Metadata metadata;
    const auto code = fetch_metadata(client, client.topic(topic), question_ms, metadata);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    const rd_kafka_metadata_topic_t& found = metadata->topics[0];
    if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR) count = found.partition_cnt;
    if (found.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return found.err;
    // A topic that is being created gives the same answer.
    if (!missing_since) missing_since = Steady::now();
    return Steady::now() - *missing_since < new_topic_wait ? found.err : RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return count;
}

Span span_of(Client& client, const Partition& partition) {
  Span span;
  client.await("find the ends of " + partition.text(), [&] {
    return rd_kafka_query_watermark_offsets(client.handle(), partition.topic.c_str(),
                                            partition.number, &span.begin, &span.end, question_ms);
  });
  return span;
}

Answer ask(Client& client, std::string_view action, const Question& question) {
  Answer answer;
  client.await(action, [&] {
    answer = ask_once(client, action, question);
    return rd_kafka_event_error(answer.get());
  });
  return answer;
}

Answer ask_once(Client& client, std::string_view action, const Question& question) {
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue{rd_kafka_queue_new(client.handle())};
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client.handle(), RD_KAFKA_ADMIN_OP_ANY)};
  Answer answer;
  question(options.get(), queue.get());
  client.await(action, [&] {
    answer.reset(rd_kafka_queue_poll(queue.get(), Client::try_ms));
    return answer ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
  return answer;
}

std::optional<std::string> topic_setting(Client& client, const std::string& topic,
                                         std::string_view name) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
  rd_kafka_ConfigResource_t* resources[] = {resource.get()};
  const Answer answer = ask(client, "read the settings of " + topic, [&](auto options, auto queue) {
    rd_kafka_DescribeConfigs(client.handle(), resources, 1, options, queue);
  });
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** results = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count == 0) return std::nullopt;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(results[0], &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span{entries, count}) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (rd_kafka_ConfigEntry_name(entry) == name && value != nullptr) return value;
  }
  return std::nullopt;
}

void create_topic(Client& client, const std::string& topic, std::int32_t partitions, int replicas,
                  const ClientSettings& settings) {
  const std::string action = "create the topic " + topic;
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted{
      rd_kafka_NewTopic_new(topic.c_str(), partitions, replicas, nullptr, 0)};
  if (!wanted) client.fail(action, RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR);
  for (const auto& [name, value] : settings) {
    rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  }
  rd_kafka_NewTopic_t* topics[] = {wanted.get()};
  const Answer answer = ask(client, action, [&](auto options, auto queue) {
    rd_kafka_CreateTopics(client.handle(), topics, 1, options, queue);
  });
  std::size_t count = 0;
  const rd_kafka_topic_result_t* result = *rd_kafka_CreateTopics_result_topics(
      rd_kafka_event_CreateTopics_result(answer.get()), &count);
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    client.fail(action, code);
  }
  client.await(action, [&] {
    return layout_of(client).partition_counts[topic] > 0 ? RD_KAFKA_RESP_ERR_NO_ERROR
                                                         : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  });
}

}  // namespace tailrace::kafka
