#pragma once

#include <set>

#include "compat/connect/kafka_cluster.h"
#include "compat/mirror/mirror.h"

namespace tailrace::migrate {

// Connect's default for offset.storage.partitions.
inline constexpr std::int32_t default_offsets_partitions = 25;

// The two clusters of a mirror, and what each MirrorMaker keeps there.
class MirrorPair {
 public:
  // `its_options` outlives it.
  MirrorPair(const MirrorOptions& its_options, const std::stop_token& stop);

  // The topics that --topics matches, or else those that `known` has offsets for.
  [[nodiscard]] std::set<std::string> topics(const KafkaCluster::Offsets& known) const;

  [[nodiscard]] bool is_mm1_running();
  [[nodiscard]] bool is_mm2_running();
  void require_both_stopped();

  [[nodiscard]] std::string offsets_topic() const;
  // Connect looks a key up by its bytes.
  [[nodiscard]] std::string key_of(const kafka::Partition& partition) const;
  [[nodiscard]] std::int32_t offsets_partition_of(const kafka::Partition& partition) const;
  // The next record that MirrorMaker 2 would copy, of each partition that it has an offset for.
  [[nodiscard]] KafkaCluster::Offsets mm2_offsets();

  // `whose` reads like "the group's".
  static void require_inside(const kafka::Partition& partition, std::int64_t offset,
                             kafka::Span span, std::string_view whose);
  // A mirror that was killed has copied more than it has recorded. Warns of how much.
  void report_overlap(const KafkaCluster::Offsets& next, std::string_view mirror);

  const MirrorOptions& options;
  KafkaCluster source;
  KafkaCluster target;

 private:
  std::stop_token stop_;
};

// The same for a record and its copy.
[[nodiscard]] std::int64_t content_hash(const kafka::Record& record);

// Writes the file that makes MirrorMaker 2 find the offsets and keep the topics' names. An existing
// file is left as it is.
void write_mm2_properties(const MirrorPair& pair, const std::set<std::string>& topics,
                          int replicas);

}  // namespace tailrace::migrate
