#include "compat/connect/kafka_cluster.h"

#include <span>
#include <utility>

#include "connectors/kafka/client/naming.h"

namespace tailrace::migrate {
namespace {

using kafka::Owned;
using kafka::PartitionList;

constexpr int slow_answer_ms = 5000;
constexpr Duration coordinator_retry_wait = std::chrono::milliseconds{200};

kafka::ClientSettings for_looking(const kafka::ClientSettings& settings) {
  return settings.with(
      {{"isolation.level", "read_uncommitted"}, {"acks", "all"}, {"max.in.flight", "1"}});
}

PartitionList list_of(const KafkaCluster::Offsets& offsets) {
  PartitionList list{rd_kafka_topic_partition_list_new(0)};
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
        ->offset = offset;
  }
  return list;
}

rd_kafka_resp_err_t take_offsets(const rd_kafka_group_result_t* result,
                                 KafkaCluster::Offsets& offsets) {
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(result)) {
    return rd_kafka_error_code(error);
  }
  const rd_kafka_topic_partition_list_t* list = rd_kafka_group_result_partitions(result);
  for (const auto& each : std::span{list->elems, list->elems + list->cnt}) {
    if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR) return each.err;
    if (each.offset >= 0) offsets[{each.topic, each.partition}] = each.offset;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace

KafkaCluster::KafkaCluster(KafkaAccess its_access, const std::stop_token& stop)
    : access{std::move(its_access)},
      client{RD_KAFKA_PRODUCER, for_looking(access.settings), stop},
      layout{kafka::layout_of(client)},
      stop_{stop} {}

std::vector<kafka::Partition> KafkaCluster::partitions(const std::string& topic) const {
  std::vector<kafka::Partition> all;
  const auto found = layout.partition_counts.find(topic);
  for (std::int32_t i = 0; found != layout.partition_counts.end() && i < found->second; ++i) {
    all.push_back({topic, i});
  }
  return all;
}

std::map<kafka::Partition, kafka::Span> KafkaCluster::spans(const std::string& topic) {
  return spans_of(client, partitions(topic));
}

void KafkaCluster::read(const std::map<kafka::Partition, kafka::Span>& spans,
                        kafka::Isolation isolation,
                        const std::function<void(const kafka::Record&)>& use) const {
  kafka::Reader{access.settings, isolation, stop_}.read(spans, [&](const kafka::Record& record) {
    if (stop_.stop_requested()) throw Stopped{};
    use(record);
  });
}

KafkaCluster::Latest KafkaCluster::latest_values(const std::string& topic,
                                                 const std::function<bool(Bytes)>& is_wanted) {
  std::map<std::string, std::map<std::int32_t, std::string>> found;
  read(spans(topic), kafka::Isolation::committed, [&](const kafka::Record& record) {
    if (!record.key || !is_wanted(*record.key)) return;
    found[std::string{*record.key}][record.partition.number] = record.value.value_or("");
  });
  // If a key is in several partitions, the caller must hear of the one where it does not belong.
  Latest latest;
  const auto count = static_cast<std::int32_t>(partitions(topic).size());
  for (auto& [key, places] : found) {
    const std::int32_t home = kafka::partition_of(key, kafka::PartitionAlgorithm::murmur2, count);
    if (places.size() > 1 || places.begin()->second.empty()) places.erase(home);
    if (!places.empty()) latest[key] = *places.begin();
  }
  return latest;
}

// The newer call would read Connect's assignments as a consumer's.
int KafkaCluster::members_of(const std::string& group) {
  int members = 0;
  client.await("describe the group " + group, [&] {
    const rd_kafka_group_list* found = nullptr;
    const auto code = rd_kafka_list_groups(client.handle(), group.c_str(), &found, slow_answer_ms);
    const Owned<const rd_kafka_group_list, rd_kafka_group_list_destroy> list{found};
    if (code == RD_KAFKA_RESP_ERR__PARTIAL) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR || list->group_cnt == 0) return code;
    members = list->groups[0].member_cnt;
    return list->groups[0].err;
  });
  return members;
}

KafkaCluster::Offsets KafkaCluster::committed_offsets(const std::string& group) {
  Offsets asked;
  for (const auto& [topic, count] : layout.partition_counts) {
    for (const kafka::Partition& each : partitions(topic)) asked[each] = RD_KAFKA_OFFSET_INVALID;
  }
  if (asked.empty()) return {};
  const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy>
      request{rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), list_of(asked).get())};
  rd_kafka_ListConsumerGroupOffsets_t* requests[] = {request.get()};
  return ask_coordinator(
      group, "read the offsets of the group " + group,
      [&](rd_kafka_t* handle, auto options, auto queue) {
        rd_kafka_ListConsumerGroupOffsets(handle, requests, 1, options, queue);
      },
      rd_kafka_ListConsumerGroupOffsets_result_groups);
}

void KafkaCluster::commit_offsets(const std::string& group, const Offsets& offsets) {
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy>
      request{rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list_of(offsets).get())};
  rd_kafka_AlterConsumerGroupOffsets_t* requests[] = {request.get()};
  ask_coordinator(
      group, "set the offsets of the group " + group,
      [&](rd_kafka_t* handle, auto options, auto queue) {
        rd_kafka_AlterConsumerGroupOffsets(handle, requests, 1, options, queue);
      },
      rd_kafka_AlterConsumerGroupOffsets_result_groups);
}

// At an answer such as NOT_COORDINATOR, librdkafka tells the client's own group, and crashes if
// there is none. So a consumer asks, which never joins its group. Each try has a new consumer,
// since a client goes on asking the coordinator that it found first.
KafkaCluster::Offsets KafkaCluster::ask_coordinator(const std::string& group,
                                                    const std::string& action,
                                                    const GroupQuestion& question,
                                                    GroupResults results_of) {
  const kafka::ClientSettings settings =
      access.settings.with({{"group.id", group}, {"enable.auto.commit", "false"}});
  Offsets offsets;
  bool is_retry = false;
  client.await(action, [&] {
    if (std::exchange(is_retry, true)) sleep_for(coordinator_retry_wait, stop_);
    kafka::Client consumer{RD_KAFKA_CONSUMER, settings, stop_};
    const kafka::Answer answer =
        ask_once(consumer, action, std::bind_front(question, consumer.handle()));
    if (const rd_kafka_resp_err_t code = rd_kafka_event_error(answer.get())) return code;
    std::size_t count = 0;
    offsets.clear();
    return take_offsets(*results_of(answer.get(), &count), offsets);
  });
  return offsets;
}

}  // namespace tailrace::migrate
