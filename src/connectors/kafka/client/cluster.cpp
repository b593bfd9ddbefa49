#include "connectors/kafka/client/cluster.h"

#include <thread>

namespace tailrace::kafka {
namespace {

using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

// A try starts its request anew, so it must outlast a slow answer.
constexpr int question_ms = 3000;
constexpr int longest_question_ms = 8000;
constexpr int connect_period_ms = 60;  // librdkafka begins at most one connection in 50.
constexpr Duration longest_pause = std::chrono::milliseconds{500};

enum class About { all_topics, own_topics };

// A client's own topics are `topic`, or if that is null, all that it has a handle of.
rd_kafka_resp_err_t fetch_metadata(Client& client, About about, rd_kafka_topic_t* topic,
                                   int wait_ms, Metadata& into) {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto code = rd_kafka_metadata(client.handle(), about == About::all_topics ? 1 : 0, topic,
                                      &metadata, wait_ms);
  into.reset(metadata);
  return code;
}

// `which` is RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. Each leader gets one request.
PartitionList offsets_of(Client& client, const std::vector<Partition>& partitions,
                         std::int64_t which) {
  PartitionList list;
  int wait_ms = question_ms / 2;
  client.await("find the ends of " + partitions.front().text(), [&] {
    list.reset(rd_kafka_topic_partition_list_new(0));
    for (const Partition& each : partitions) {
      rd_kafka_topic_partition_list_add(list.get(), each.topic.c_str(), each.number)->offset =
          which;
    }
    wait_ms = std::min(2 * wait_ms, longest_question_ms);
    if (const auto code = rd_kafka_offsets_for_times(client.handle(), list.get(), wait_ms))
      return code;
    for (const auto& each : std::span{list->elems, list->elems + list->cnt}) {
      if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR) return each.err;
      if (each.offset < 0) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return list;
}

}  // namespace

Layout layout_of(Client& client) {
  Metadata metadata;
  // This is a client's first question, and a refused login is heard only between tries.
  int wait_ms = Client::try_ms / 2;
  client.await("list the topics", [&] {
    wait_ms = std::min(2 * wait_ms, longest_question_ms);
    return fetch_metadata(client, About::all_topics, nullptr, wait_ms, metadata);
  });
  Layout layout;
  std::set<std::int32_t> brokers;
  for (const auto& broker :
       std::span{metadata->brokers, metadata->brokers + metadata->broker_cnt}) {
    brokers.insert(broker.id);
  }
  for (const auto& topic : std::span{metadata->topics, metadata->topics + metadata->topic_cnt}) {
    layout.partition_counts[topic.topic] = topic.partition_cnt;
    for (const auto& each : std::span{topic.partitions, topic.partitions + topic.partition_cnt}) {
      brokers.insert(each.replicas, each.replicas + each.replica_cnt);
    }
  }
  layout.brokers = static_cast<int>(brokers.size());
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
    fetch_metadata(client, About::all_topics, nullptr, Client::try_ms, ignored);
    return RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
  return id.get();
}

std::map<std::string, std::int32_t> partition_counts(Client& client,
                                                     const std::set<std::string>& topics,
                                                     Duration wait) {
  std::map<std::string, std::int32_t> counts;
  if (topics.empty()) return counts;
  rd_kafka_topic_t* last = nullptr;
  for (const std::string& topic : topics) last = client.topic(topic);
  std::optional<Deadline> progress_at;
  const Deadline began = Steady::now();
  client.await("look up " + some_of(topics), [&] {
    // A broker that is busy making topics is asked less and less often.
    if (progress_at)
      std::this_thread::sleep_for(std::min<Duration>((Steady::now() - began) / 4, longest_pause));
    Metadata metadata;
    auto code = fetch_metadata(client, About::own_topics, topics.size() == 1 ? last : nullptr,
                               topics.size() == 1 ? question_ms : longest_question_ms, metadata);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    if (!progress_at) progress_at = Steady::now();
    for (const auto& found : std::span{metadata->topics, metadata->topics + metadata->topic_cnt}) {
      if (!topics.contains(found.topic)) continue;
      if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        if (counts.emplace(found.topic, found.partition_cnt).second) progress_at = Steady::now();
      } else if (!is_passing(found.err)) {
        client.fail(std::string{"look up the topic "} + found.topic, found.err);
      } else if (found.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        code = found.err;
      }
    }
    // A topic that is being created looks like one that is not there.
    const bool may_come = counts.size() < topics.size() && Steady::now() < *progress_at + wait;
    return may_come ? RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART : code;
  });
  return counts;
}

std::map<Partition, Span> spans_of(Client& client, const std::vector<Partition>& partitions) {
  std::map<Partition, Span> spans;
  if (partitions.empty()) return spans;
  for (const auto& [which, member] : {std::pair{RD_KAFKA_OFFSET_BEGINNING, &Span::begin},
                                      std::pair{RD_KAFKA_OFFSET_END, &Span::end}}) {
    const PartitionList list = offsets_of(client, partitions, which);
    for (const auto& each : std::span{list->elems, list->elems + list->cnt}) {
      spans[{each.topic, each.partition}].*member = each.offset;
    }
  }
  return spans;
}

Span span_of(Client& client, const Partition& partition) {
  return spans_of(client, {partition}).at(partition);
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

}  // namespace tailrace::kafka
