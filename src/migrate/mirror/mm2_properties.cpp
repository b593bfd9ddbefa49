#include "migrate/mirror/mm2_properties.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/typed_text.h"

namespace tailrace::migrate {
namespace {

class Lines {
 public:
  void add(std::string_view name, std::string_view value) { text += property_line(name, value); }
  void add_cluster(const std::string& prefix, const KafkaAccess& access) {
    add(prefix + "bootstrap.servers", access.brokers);
    for (const auto& [name, value] : access.security) add(prefix + name, value);
  }

  std::string text;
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
    if (!options.offsets_topic.empty())
      lines.add(to + ".offset.storage.topic", options.offsets_topic);
    lines.add(to + ".offset.flush.interval.ms", "5000");
    lines.add("emit.heartbeats.enabled", "false");
    lines.add("emit.checkpoints.enabled", "false");
    for (const char* kind : {"offset.storage", "status.storage", "config.storage",
                             "checkpoints.topic", "heartbeats.topic"}) {
      lines.add(std::string{kind} + ".replication.factor", replicas);
    }
  } else {
    lines.add("name", options.connector);
    lines.add("connector.class", "org.apache.kafka.connect.mirror.MirrorSourceConnector");
    lines.add("key.converter", "org.apache.kafka.connect.converters.ByteArrayConverter");
    lines.add("value.converter", "org.apache.kafka.connect.converters.ByteArrayConverter");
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
  return lines.text;
}

}  // namespace

void write_mm2_properties(const MirrorPair& pair, const std::set<std::string>& topics,
                          int replicas) {
  const std::string path =
      pair.options.properties.empty() ? "mm2.properties" : pair.options.properties;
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
