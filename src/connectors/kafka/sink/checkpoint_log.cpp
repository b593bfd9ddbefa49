#include "connectors/kafka/sink/checkpoint_log.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/kafka/client/reader.h"
#include "connectors/kafka/client/topic_admin.h"
#include "feed/checkpoint/stored_record.h"

// A record is `1 SEQUENCE WRITER`, a newline and the checkpoint. Notes are
// `kafka-notes 1 SEQUENCE OFFSET`, or with parts `kafka-notes 2 SEQUENCE OFFSET SUM`.
namespace tailrace::kafka {
namespace {

LoggedCheckpoint parse_record(Bytes bytes, const std::string& topic) {
  const auto [head, checkpoint] = cut(bytes, '\n');
  const std::vector<std::string_view> words = split(head, ' ');
  if (checkpoint && words.size() == 3 && words[0] == "1") {
    const auto sequence = parse_number<std::uint64_t>(words[1]);
    const auto writer = parse_number<std::uint64_t>(words[2]);
    if (sequence && writer) return {*sequence, *writer, {std::string{*checkpoint}}};
  }
  throw Error{"this job's record in the topic " + topic + " is unreadable",
              Fix{"use the version of tailrace that wrote it"}};
}

// If the last record went while the store lacked it, the next run would repeat that commit.
void require_lasting(Client& client, const std::string& topic) {
  constexpr const char* names[] = {"cleanup.policy", "retention.ms", "retention.bytes"};
  const Config settings = topic_settings(client, {topic}, names)[topic];
  const std::string policy = lower_case(value_in(settings, "cleanup.policy"));
  if (settings.empty()) {
    return log::warn(
        "cannot check that the topic {} has cleanup.policy=compact, without which a commit may "
        "repeat; give this user DescribeConfigs on it",
        topic);
  }
  const bool never_expires =
      value_in(settings, "retention.ms") == "-1" && value_in(settings, "retention.bytes") == "-1";
  if (policy.find("delete") == std::string::npos || never_expires) return;
  throw Error{fmt::format("the topic {} of {} has cleanup.policy={}, so a checkpoint can expire, "
                          "and its commit would then repeat",
                          topic, client.name(), policy),
              Fix{"set its cleanup.policy to compact"}};
}

}  // namespace

std::string LoggedCheckpoint::bytes() const {
  return fmt::format("1 {} {}\n{}", sequence, writer, checkpoint.record);
}

std::optional<LogNotes> LogNotes::parse(Bytes bytes) {
  if (bytes.empty()) return std::nullopt;
  return stored::read("record of its sink", [&] {
    const std::vector<std::string_view> words = split(bytes, ' ');
    const bool has_parts = bytes.starts_with("kafka-notes 2 ");
    if (!has_parts && !bytes.starts_with("kafka-notes 1 ")) throw std::invalid_argument{"version"};
    return LogNotes{parse_number<std::uint64_t>(words.at(2)).value(),
                    parse_number<std::int64_t>(words.at(3)).value(),
                    has_parts ? parse_number<std::uint64_t>(words.at(4)).value() : 0};
  });
}

std::string LogNotes::bytes() const {
  return parts_sum == 0 ? fmt::format("kafka-notes 1 {} {}", sequence, offset)
                        : fmt::format("kafka-notes 2 {} {} {}", sequence, offset, parts_sum);
}

// The sizes are only a help: small segments are compacted sooner, and a part of a checkpoint is
// rarely above 128 kB. Managed services have limits on both.
void prepare_checkpoint_topic(Client& client, const std::string& topic) {
  if (!layout_of(client).partition_counts.contains(topic)) {
    TopicShape bare{1, safe_replicas(client, topic)};
    bare.settings["cleanup.policy"] = "compact";
    TopicShape sized = bare;
    sized.settings.insert({{"segment.bytes", "67108864"}, {"max.message.bytes", "33554432"}});
    create_topic(client, topic, std::array{sized, bare});
  }
  require_lasting(client, topic);
}

std::optional<LoggedCheckpoint> find_checkpoint(const ClientSettings& settings,
                                                const Partition& partition, std::uint64_t job_id,
                                                LogNotes notes, const StoredCheckpoint& stored,
                                                Span span, const std::stop_token& stop) {
  // An offset past the end is from a topic that has been made anew.
  if (notes.offset <= span.end) span.begin = std::max(span.begin, notes.offset);
  if (span.begin == span.end) return std::nullopt;
  const std::string key = std::to_string(job_id);
  std::optional<std::string> last;
  std::map<std::string, std::string> parts;
  if (stored.parts) {
    for (const auto& [digest, content] : *stored.parts) parts.emplace(digest, content);
  }
  const auto take = [&](const Record& record) {
    const auto [job, digest] = cut(record.key.value_or(""), '/');
    if (job != key) return;
    if (!digest) {
      last = record.value;
    } else if (record.value) {
      parts.emplace(*digest, *record.value);
    } else {
      parts.erase(std::string{*digest});
    }
  };
  Reader{settings, Isolation::committed, stop}.read({{partition, span}}, take);
  if (!last) return std::nullopt;
  LoggedCheckpoint found = parse_record(*last, partition.topic);
  if (found.sequence <= notes.sequence) return std::nullopt;
  auto list = std::make_shared<CheckpointParts>();
  for (auto& [digest, content] : parts) list->push_back({digest, std::move(content)});
  found.checkpoint.parts = std::move(list);
  return found;
}

}  // namespace tailrace::kafka
