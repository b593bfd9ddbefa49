#include "compat/mirror/mirror_pair.h"

#include <fmt/core.h>

#include <unordered_set>

#include "base/log.h"
#include "base/settings/settings.h"
#include "base/text/text.h"
#include "compat/connect/connect_api.h"
#include "connectors/kafka/client/naming.h"
#include "format/java/java_pattern.h"
#include "format/json/value_writer.h"

namespace tailrace::migrate {
namespace {

// Of each partition, in the search for an overlap.
constexpr std::int64_t records_looked_at = 100'000;

KafkaAccess access_of(const std::string& brokers, const std::string& file) {
  return KafkaAccess::of(brokers, file.empty() ? Properties{} : read_properties(file), file);
}

// As in both MirrorMakers, it must match a whole name, and a comma separates choices.
java::Pattern topic_pattern(std::string text) {
  std::erase(text, ' ');
  for (int braces = 0; char& c : text) {
    braces += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (c == ',' && braces == 0) c = '|';
  }
  return {text, "--topics"};
}

}  // namespace

std::int64_t content_hash(const kafka::Record& record) {
  std::uint64_t hash = 0;
  const auto add = [&](std::optional<Bytes> part) {
    hash = hash * 0x9e3779b97f4a7c15 + (part ? std::hash<Bytes>{}(*part) : 1);
  };
  add(record.key);
  add(record.value);
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(record.message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t i = 0, size = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &size);
         ++i) {
      add(name);
      add(Bytes{static_cast<const char*>(value), size});
    }
  }
  return static_cast<std::int64_t>(hash);
}

MirrorPair::MirrorPair(const MirrorOptions& its_options, const std::stop_token& stop)
    : options{its_options},
      source{access_of(options.source, options.source_config), stop},
      target{access_of(options.target, options.target_config), stop},
      stop_{stop} {
  if (cluster_id(source.client) != cluster_id(target.client)) return;
  throw UsageError{"--source and --target are the same cluster",
                   Fix{"give the one that is mirrored, and the one that it is mirrored to"}};
}

std::set<std::string> MirrorPair::topics(const KafkaCluster::Offsets& known) const {
  std::set<std::string> chosen;
  if (options.topics.empty()) {
    for (const auto& [partition, offset] : known) chosen.insert(partition.topic);
    if (!chosen.empty()) return chosen;
    throw Error{
        fmt::format("the group {} has no offsets on {}", options.group, source.client.name()),
        Fix{"check --group; an empty group's offsets expire after 7 days, and then --topics "
            "must name the topics"}};
  }
  const java::Pattern pattern = topic_pattern(options.topics);
  for (const auto& [topic, count] : source.layout.partition_counts) {
    const bool is_mm2s = topic.starts_with("mm2-") && topic.ends_with(".internal");
    if (pattern.matches(topic) && !topic.starts_with("__") && !is_mm2s) chosen.insert(topic);
  }
  if (!chosen.empty()) return chosen;
  throw Error{"--topics matches no topic on " + source.client.name(),
              Fix{"it must match a whole name, as in 'test-.*'"}};
}

bool MirrorPair::is_mm1_running() { return source.members_of(options.group) > 0; }

bool MirrorPair::is_mm2_running() {
  if (!options.connector.empty())
    return is_connector_live(options.connect_url, options.connector, stop_);
  const std::string group = options.alias + "-mm2";
  // This fails for a group that the user may not see, where a listing only leaves it out.
  std::ignore = target.committed_offsets(group);
  return target.members_of(group) > 0;
}

void MirrorPair::require_both_stopped() {
  if (is_mm1_running()) {
    throw Error{fmt::format("MirrorMaker 1 is running: the group {} has members", options.group),
                Fix{"stop it with SIGTERM, so that it commits, and wait for it to end"}};
  }
  if (!is_mm2_running()) return;
  throw Error{
      "MirrorMaker 2 is running, and reads its offsets only when it starts",
      Fix{options.connector.empty()
              ? "stop it with SIGTERM, and wait for it to end"
              : "stop the connector with PUT /connectors/NAME/stop; a pause is not enough"}};
}

std::string MirrorPair::offsets_topic() const {
  return options.offsets_topic.empty() ? "mm2-offsets." + options.alias + ".internal"
                                       : options.offsets_topic;
}

std::string MirrorPair::key_of(const kafka::Partition& partition) const {
  return fmt::format(
      R"([{},{{"cluster":{},"partition":{},"topic":{}}}])",
      json_quoted(options.connector.empty() ? "MirrorSourceConnector" : options.connector),
      json_quoted(options.alias), partition.number, json_quoted(partition.topic));
}

std::int32_t MirrorPair::offsets_partition_of(const kafka::Partition& partition) const {
  const auto count = static_cast<std::int32_t>(target.partitions(offsets_topic()).size());
  return kafka::partition_of(key_of(partition), kafka::PartitionAlgorithm::murmur2,
                             count == 0 ? default_offsets_partitions : count);
}

KafkaCluster::Offsets MirrorPair::mm2_offsets() {
  std::map<std::string, kafka::Partition, std::less<>> by_key;
  for (const auto& [topic, count] : source.layout.partition_counts) {
    for (const kafka::Partition& each : source.partitions(topic)) by_key[key_of(each)] = each;
  }
  KafkaCluster::Offsets next;
  const auto is_wanted = [&](Bytes key) { return by_key.contains(key); };
  for (const auto& [key, found] : target.latest_values(offsets_topic(), is_wanted)) {
    const kafka::Partition& partition = by_key.at(key);
    if (found.first != offsets_partition_of(partition)) {
      throw Error{fmt::format("the offset of {} is in partition {} of {}, and not in {}, so it can "
                              "override MirrorMaker 2's own at any restart",
                              partition.text(), found.first, offsets_topic(),
                              offsets_partition_of(partition)),
                  Fix{"delete the topic; a null value there could erase the right one too"}};
    }
    const auto text =
        Settings{found.second, "the offset of " + partition.text()}.take_text("offset");
    const auto last = parse_number<std::int64_t>(text.value_or(""));
    if (!last || *last < -1) {
      throw Error{
          fmt::format("the offset of {} in {} is no integer", partition.text(), offsets_topic()),
          Fix{"write a null value for its key, or delete the topic"}};
    }
    next[partition] = *last + 1;
  }
  return next;
}

void MirrorPair::require_inside(const kafka::Partition& partition, std::int64_t offset,
                                kafka::Span span, std::string_view whose) {
  if (offset >= span.begin && offset <= span.end) return;
  throw Error{fmt::format("{} offset for {} is {}, outside the log, which runs from {} to {}: {}",
                          whose, partition.text(), offset, span.begin, span.end,
                          offset < span.begin ? "records were deleted before they were mirrored"
                                              : "the topic was made anew, or has lost records"),
              Fix{"choose where to go on with kafka-consumer-groups --reset-offsets, or leave the "
                  "topic out with --topics"}};
}

void MirrorPair::report_overlap(const KafkaCluster::Offsets& next, std::string_view mirror) {
  std::map<std::string, std::map<kafka::Partition, kafka::Span>> ahead;
  for (const auto& [partition, offset] : next) {
    const std::int64_t end = span_of(source.client, partition).end;
    if (offset >= end) continue;
    ahead[partition.topic][partition] = {offset, std::min(end, offset + records_looked_at)};
  }
  // With its time, since equal records may well be sent twice.
  const auto fingerprint = [](const kafka::Record& record) {
    return content_hash(record) ^ record.timestamp_ms;
  };
  for (const auto& [topic, spans] : ahead) {
    auto tails = target.spans(topic);
    for (auto& [partition, span] : tails) {
      span.begin = std::max(span.begin, span.end - records_looked_at);
    }
    std::unordered_set<std::int64_t> copied;
    target.read(tails, kafka::Isolation::uncommitted,
                [&](auto& record) { copied.insert(fingerprint(record)); });
    std::size_t overlap = 0;
    source.read(spans, kafka::Isolation::uncommitted,
                [&](auto& record) { overlap += copied.count(fingerprint(record)); });
    if (overlap == 0) continue;
    log::warn(
        "at least {} records of {} are on the target beyond the offsets, and will be copied "
        "twice: {} was probably killed before it could commit",
        overlap, topic, mirror);
  }
}

}  // namespace tailrace::migrate
