#include "connectors/kafka/sink/checkpoint_log.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/kafka/client/reader.h"

// A record is `1 SEQUENCE WRITER`, a newline and the checkpoint. Notes are
// `kafka-notes 1 SEQUENCE OFFSET`.
namespace tailrace::kafka {
namespace {

LoggedCheckpoint parse_record(Bytes bytes) {
  const auto [head, checkpoint] = cut(bytes, '\n');
  const std::vector<std::string_view> words = split(head, ' ');
  if (checkpoint && words.size() == 3 && words[0] == "1") {
    const auto sequence = parse_number<std::uint64_t>(words[1]);
    const auto writer = parse_number<std::uint64_t>(words[2]);
    if (sequence && writer) return {*sequence, *writer, std::string{*checkpoint}};
  }
  throw Error{"this job's record in the topic " + checkpoint_partition.topic + " is unreadable",
              Fix{"use the version of tailrace that wrote it"}};
}

}  // namespace

std::string LoggedCheckpoint::bytes() const {
  return fmt::format("1 {} {}\n{}", sequence, writer, checkpoint);
}

std::optional<LogNotes> LogNotes::parse(Bytes bytes) {
  if (bytes.empty()) return std::nullopt;
  const std::vector<std::string_view> words = split(bytes, ' ');
  if (words.size() == 4 && bytes.starts_with("kafka-notes 1 ")) {
    const auto sequence = parse_number<std::uint64_t>(words[2]);
    const auto offset = parse_number<std::int64_t>(words[3]);
    if (sequence && offset) return LogNotes{*sequence, *offset};
  }
  throw Error{"the sink's notes in the job store are unreadable",
              Fix{"use the version of tailrace that wrote the store, or restore the store"}};
}

std::string LogNotes::bytes() const { return fmt::format("kafka-notes 1 {} {}", sequence, offset); }

void create_checkpoint_topic(Client& client) {
  const Layout layout = layout_of(client);
  if (layout.partition_counts.contains(checkpoint_partition.topic)) return;
  create_topic(client, checkpoint_partition.topic, 1, layout.replication_factor(),
               {{"cleanup.policy", "compact"},
                {"segment.bytes", "67108864"},
                {"max.message.bytes", "33554432"}});
}

std::optional<LoggedCheckpoint> find_checkpoint(const ClientSettings& settings,
                                                std::uint64_t job_id, LogNotes notes, Span span,
                                                const std::stop_token& stop) {
  // An offset past the end is from a topic that has been made anew.
  if (notes.offset <= span.end) span.begin = std::max(span.begin, notes.offset);
  if (span.begin == span.end) return std::nullopt;
  const std::string key = std::to_string(job_id);
  std::optional<std::string> last;
  Reader{settings, Isolation::committed, stop}.read({{checkpoint_partition, span}},
                                                    [&](const Record& record) {
                                                      if (record.key == key) last = record.value;
                                                    });
  if (!last) return std::nullopt;
  LoggedCheckpoint found = parse_record(*last);
  return found.sequence > notes.sequence ? std::optional{std::move(found)} : std::nullopt;
}

}  // namespace tailrace::kafka
