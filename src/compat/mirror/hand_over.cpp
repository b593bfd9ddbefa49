// Handing a mirror's offsets from one MirrorMaker to the other. The group's offset is the next
// record to copy, and Connect's is the last one copied.

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/mirror/mirror_pair.h"
#include "connectors/kafka/client/topic_admin.h"

namespace tailrace::migrate {
namespace {

using Offsets = KafkaCluster::Offsets;

std::optional<std::int64_t> offset_in(const Offsets& offsets, const kafka::Partition& partition) {
  const auto found = offsets.find(partition);
  return found == offsets.end() ? std::nullopt : std::optional{found->second};
}

Cell cell_of(std::optional<std::int64_t> number, std::int64_t less = 0) {
  return number ? Cell{*number - less} : Cell{};
}

void check_topic(const MirrorPair& pair, const std::string& topic) {
  if (topic.ends_with(".internal") || topic.ends_with("-internal") || topic.starts_with('.') ||
      topic.starts_with("__")) {
    throw Error{
        fmt::format("MirrorMaker 2 takes {} for an internal topic, and would not copy it", topic),
        Fix{"leave it out with --topics, and mirror it some other way"}};
  }
  if (topic.ends_with("heartbeats")) {
    log::warn("MirrorMaker 2 takes {0} for its own heartbeats, and will copy it to {1}.{0}", topic,
              pair.options.alias);
  }
  const std::size_t here = pair.source.partitions(topic).size();
  const std::size_t there = pair.target.partitions(topic).size();
  if (there == 0 || here == there) return;
  log::warn(
      "{} has {} partitions on the source and {} on the target. MirrorMaker 1 placed records "
      "by their key, and MirrorMaker 2 keeps their partition, so keys will move",
      topic, here, there);
}

void require_compacted(MirrorPair& pair) {
  const std::string topic = pair.offsets_topic();
  if (pair.target.partitions(topic).empty()) {
    if (pair.options.connector.empty()) return;
    throw Error{
        fmt::format("{} has no topic {}", pair.target.client.name(), topic),
        Fix{"give --offsets-topic the workers' offset.storage.topic, or the connector's own"}};
  }
  constexpr const char* names[] = {"cleanup.policy"};
  const std::string policy =
      kafka::value_in(topic_settings(pair.target.client, {topic}, names)[topic], names[0]);
  if (policy.empty() || policy == "compact") return;
  throw Error{fmt::format("{} has cleanup.policy={}, with which MirrorMaker 2 does not start",
                          topic, policy),
              Fix{"set it to compact"}};
}

// A partition without an offset has its stored one deleted.
void write_offsets(MirrorPair& pair,
                   const std::map<kafka::Partition, std::optional<std::int64_t>>& next) {
  kafka::Client& client = pair.target.client;
  const std::string action = "write to " + pair.offsets_topic();
  for (const auto& [partition, offset] : next) {
    const std::string key = pair.key_of(partition);
    std::string value = fmt::format(R"({{"offset":{}}})", offset.value_or(0) - 1);
    rd_kafka_topic_t* topic = client.topic(pair.offsets_topic());
    const std::int32_t number = pair.offsets_partition_of(partition);
    char* payload = offset ? value.data() : nullptr;
    client.await(action, [&] {
      const bool is_queued = rd_kafka_produce(topic, number, RD_KAFKA_MSG_F_COPY, payload,
                                              payload != nullptr ? value.size() : 0, key.data(),
                                              key.size(), nullptr) == 0;
      return is_queued ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
    });
  }
  client.await(action, [&] { return rd_kafka_flush(client.handle(), kafka::Client::try_ms); });
  if (client.undelivered()) client.fail(action, client.undelivered()->code);
}

class Migration {
 public:
  explicit Migration(MirrorPair& pair)
      : pair_{pair},
        options_{pair.options},
        committed_{pair.source.committed_offsets(options_.group)},
        topics_{pair.topics(committed_)},
        stored_{pair.mm2_offsets()} {}

  Result run() {
    require_compacted(pair_);
    for (const std::string& topic : topics_) {
      check_topic(pair_, topic);
      for (const auto& [partition, span] : pair_.source.spans(topic)) plan(partition, span);
    }
    refuse_open_questions();
    warn_of_topics_left();
    pair_.report_overlap(next_, "MirrorMaker 1");
    if (!options_.dry_run) carry_out();
    log::info("{} {} offsets to {}", options_.dry_run ? "would write" : "wrote", changes_.size(),
              pair_.offsets_topic());
    return std::move(result_);
  }

 private:
  void plan(const kafka::Partition& partition, kafka::Span span) {
    const std::optional<std::int64_t> committed = offset_in(committed_, partition);
    const std::optional<std::int64_t> stored = offset_in(stored_, partition);
    std::optional<std::int64_t> next = committed;
    if (committed) {
      MirrorPair::require_inside(partition, *committed, span, "the group's");
    } else if (stored && !options_.overwrite) {
      next = stored;  // An earlier run's choice.
      MirrorPair::require_inside(partition, *stored, span, "MirrorMaker 2's next");
    } else if (span.begin < span.end) {
      if (options_.missing.empty()) undecided_.push_back(partition.text());
      next = options_.missing == "latest" ? span.end : span.begin;
    }
    if (stored && stored != next && !options_.overwrite) conflicts_.push_back(partition.text());
    if (next) next_[partition] = *next;
    if (stored != next) changes_[partition] = next;
    result_.rows.push_back({partition.topic, std::int64_t{partition.number}, span.begin, span.end,
                            cell_of(committed), cell_of(next, 1),
                            std::int64_t{pair_.offsets_partition_of(partition)},
                            stored != next ? "write"
                            : next         ? "unchanged"
                                           : "empty"});
  }

  void refuse_open_questions() const {
    if (!conflicts_.empty()) {
      throw Error{
          "MirrorMaker 2 has other offsets already, so it has probably run, for " +
              join(conflicts_, ", "),
          Fix{"go on with MirrorMaker 2 as it is; or, if MirrorMaker 1 ran last, add --overwrite"}};
    }
    if (undecided_.empty()) return;
    throw Error{
        fmt::format("the group {} has no offset for these partitions, which hold records: {}",
                    options_.group, join(undecided_, ", ")),
        Fix{"add --missing earliest to copy those records, or --missing latest to skip them"}};
  }

  void warn_of_topics_left() const {
    for (const auto& [partition, offset] : committed_) {
      const bool is_first = partition == committed_.lower_bound({partition.topic})->first;
      if (!is_first || topics_.contains(partition.topic)) continue;
      log::warn("the group also mirrors {}, which --topics leaves out", partition.topic);
    }
  }

  void carry_out() {
    KafkaCluster& target = pair_.target;
    const bool is_new = target.partitions(pair_.offsets_topic()).empty();
    const int replicas = options_.replication_factor > 0 ? options_.replication_factor
                         : is_new ? safe_replicas(target.client, pair_.offsets_topic())
                                  : target.layout.replication_factor();
    write_mm2_properties(pair_, topics_, replicas);
    if (changes_.empty()) return;
    if (is_new) {
      const kafka::TopicShape shape{default_offsets_partitions, replicas,
                                    kafka::Config{{"cleanup.policy", "compact"}}};
      create_topic(target.client, pair_.offsets_topic(), {&shape, 1});
      target.layout = layout_of(target.client);
    }
    write_offsets(pair_, changes_);
    if (pair_.is_mm1_running() || pair_.source.committed_offsets(options_.group) != committed_) {
      for (auto& [partition, offset] : changes_) offset = offset_in(stored_, partition);
      write_offsets(pair_, changes_);
      throw Error{"MirrorMaker 1 started while its offsets were being moved, so that was undone",
                  Fix{"keep it stopped, and run this again"}};
    }
    const Offsets read_back = pair_.mm2_offsets();
    for (const auto& [partition, offset] : changes_) {
      if (offset_in(read_back, partition) == offset) continue;
      throw Error{fmt::format("the offset of {} does not read back as written", partition.text()),
                  Fix{"see that nothing else writes to " + pair_.offsets_topic()}};
    }
  }

  MirrorPair& pair_;
  const MirrorOptions& options_;
  Offsets committed_;
  std::set<std::string> topics_;
  Offsets stored_;
  Offsets next_;
  std::map<kafka::Partition, std::optional<std::int64_t>> changes_;
  std::vector<std::string> undecided_;
  std::vector<std::string> conflicts_;
  Result result_{.columns = {"topic", "partition", "log_start", "log_end", "committed",
                             "mm2_offset", "offsets_partition", "action"}};
};

}  // namespace

Result migrate_mirror(const MirrorOptions& options, const std::stop_token& stop) {
  MirrorPair pair{options, stop};
  if (options.replication_factor > pair.target.layout.brokers) {
    throw UsageError{fmt::format("--replication-factor is more than the target's {} brokers",
                                 pair.target.layout.brokers),
                     Fix{"lower it, or start the brokers that are down"}};
  }
  pair.require_both_stopped();
  return Migration{pair}.run();
}

Result roll_back_mirror(const MirrorOptions& options, const std::stop_token& stop) {
  MirrorPair pair{options, stop};
  pair.require_both_stopped();
  Offsets next = pair.mm2_offsets();
  if (next.empty()) {
    throw Error{fmt::format("{} holds no offsets of MirrorMaker 2 for the alias {}",
                            pair.offsets_topic(), options.alias),
                Fix{"check --alias, --offsets-topic and --connector"}};
  }
  const std::set<std::string> topics = pair.topics(next);
  std::erase_if(next, [&](const auto& entry) { return !topics.contains(entry.first.topic); });
  const Offsets committed = pair.source.committed_offsets(options.group);

  Result result{
      .columns = {"topic", "partition", "mm2_offset", "committed", "new_committed", "action"}};
  Offsets changes;
  for (const auto& [partition, offset] : next) {
    MirrorPair::require_inside(partition, offset, span_of(pair.source.client, partition),
                               "MirrorMaker 2's next");
    const std::optional<std::int64_t> before = offset_in(committed, partition);
    if (before > offset && !options.overwrite) {
      throw Error{
          fmt::format(
              "the group is at {} of {}, past MirrorMaker 2 at {}, so MirrorMaker 1 ran last",
              *before, partition.text(), offset),
          Fix{"go on with MirrorMaker 1 as it is, or add --overwrite to copy those again"}};
    }
    if (before != offset) changes[partition] = offset;
    result.rows.push_back({partition.topic, std::int64_t{partition.number}, offset - 1,
                           cell_of(before), offset, before != offset ? "write" : "unchanged"});
  }
  // MirrorMaker 2 would begin these at their start, but MirrorMaker 1 at their end.
  for (const std::string& topic : topics) {
    for (const kafka::Partition& partition : pair.source.partitions(topic)) {
      if (next.contains(partition) || committed.contains(partition)) continue;
      const std::int64_t start = changes[partition] = span_of(pair.source.client, partition).begin;
      result.rows.push_back({topic, std::int64_t{partition.number}, {}, {}, start, "write"});
    }
  }
  pair.report_overlap(next, "MirrorMaker 2");
  if (!options.dry_run && !changes.empty()) {
    pair.source.commit_offsets(options.group, changes);
    const Offsets read_back = pair.source.committed_offsets(options.group);
    if (!std::ranges::includes(read_back, changes)) {
      throw Error{"the group's offsets do not read back as written",
                  Fix{"see that nothing else uses the group " + options.group}};
    }
  }
  log::info("{} {} offsets of the group {}", options.dry_run ? "would set" : "set", changes.size(),
            options.group);
  return result;
}

}  // namespace tailrace::migrate
