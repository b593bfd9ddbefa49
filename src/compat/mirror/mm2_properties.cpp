#include <fcntl.h>

#include "base/io/file.h"
#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "compat/mirror/mirror_pair.h"
#include "format/json/value_writer.h"

namespace tailrace::migrate {
namespace {

class Lines {
 public:
  void add(std::string_view name, std::string_view value) { lines_.emplace_back(name, value); }
  void add_cluster(const std::string& prefix, const KafkaAccess& access) {
    add(prefix + "bootstrap.servers", access.brokers);
    for (const auto& [name, value] : access.security) add(prefix + name, value);
  }

  [[nodiscard]] std::string as_properties() const {
    std::string text;
    for (const auto& [name, value] : lines_) text += property_line(name, value);
    return text;
  }

  // As Connect's REST API takes a connector's config.
  [[nodiscard]] std::string as_json() const {
    std::vector<std::string> members;
    for (const auto& [name, value] : lines_) {
      members.push_back("  " + json_quoted(name) + ": " + json_quoted(value));
    }
    return "{\n" + join(members, ",\n") + "\n}\n";
  }

 private:
  std::vector<std::pair<std::string, std::string>> lines_;
};

std::string pattern_for(const MirrorOptions& options, const std::set<std::string>& topics) {
  if (!options.topics.empty()) return options.topics;
  std::vector<std::string> exact;
  for (const std::string& topic : topics) {
    std::string& pattern = exact.emplace_back();
    for (const char c : topic) pattern += c == '.' ? "[.]" : std::string{c};
  }
  return join(exact, ",");
}

std::string properties_text(const MirrorPair& pair, const std::set<std::string>& topics,
                            const std::string& replicas) {
  const MirrorOptions& options = pair.options;
  const std::string& from = options.alias;
  const std::string to = !options.target_alias.empty() ? options.target_alias
                         : from == "backup"            ? "target"
                                                       : "backup";
  const bool is_dedicated = options.connector.empty();
  const std::string flow = is_dedicated ? from + "->" + to + "." : "";
  Lines lines;
  if (is_dedicated) {
    lines.add("clusters", from + "," + to);
    lines.add_cluster(from + ".", pair.source.access);
    lines.add_cluster(to + ".", pair.target.access);
    lines.add(flow + "enabled", "true");
    if (!options.offsets_topic.empty()) {
      lines.add(to + ".offset.storage.topic", options.offsets_topic);
    }
    lines.add(to + ".offset.flush.interval.ms", "5000");
    lines.add("emit.heartbeats.enabled", "false");
    // Turning checkpoints off would put a stack trace in its log.
    lines.add(flow + "groups.exclude", ".*");
    for (const char* kind : {"offset.storage", "status.storage", "config.storage",
                             "checkpoints.topic", "heartbeats.topic"}) {
      lines.add(std::string{kind} + ".replication.factor", replicas);
    }
  } else {
    lines.add("name", options.connector);
    lines.add("connector.class", "org.apache.kafka.connect.mirror.MirrorSourceConnector");
    for (const char* converter : {"key.converter", "value.converter", "header.converter"}) {
      lines.add(converter, "org.apache.kafka.connect.converters.ByteArrayConverter");
    }
    lines.add("source.cluster.alias", from);
    lines.add("target.cluster.alias", to);
    lines.add_cluster("source.cluster.", pair.source.access);
    lines.add_cluster("target.cluster.", pair.target.access);
  }
  lines.add(flow + "topics", pattern_for(options, topics));
  lines.add(flow + "topics.exclude", "__.*");
  if (pair.source.access.isolation == kafka::Isolation::committed) {
    lines.add((is_dedicated ? from : "source") + ".consumer.isolation.level", "read_committed");
  }
  lines.add("replication.policy.class",
            "org.apache.kafka.connect.mirror.IdentityReplicationPolicy");
  lines.add("replication.factor", replicas);
  // That topic is on the source.
  lines.add("offset-syncs.topic.replication.factor",
            std::to_string(pair.source.layout.replication_factor()));
  lines.add("sync.topic.configs.enabled", "false");
  lines.add("sync.topic.acls.enabled", "false");
  return is_dedicated ? lines.as_properties() : lines.as_json();
}

}  // namespace

void write_mm2_properties(const MirrorPair& pair, const std::set<std::string>& topics,
                          int replicas) {
  const char* usual = pair.options.connector.empty() ? "mm2.properties" : "mm2.json";
  const std::string path = pair.options.properties.empty() ? usual : pair.options.properties;
  const std::string text = properties_text(pair, topics, std::to_string(replicas));
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
    if (trim(read_typed_file(path)) == trim(text)) return;
    return log::warn(
        "{} exists and differs from what fits these offsets, so it was left alone; "
        "give --properties another file",
        path);
  }
  File{path, O_WRONLY | O_CREAT | O_EXCL, 0600}.write_at(0, text);  // It may hold passwords.
  log::info("wrote {}", path);
}

}  // namespace tailrace::migrate
