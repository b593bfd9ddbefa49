#pragma once

#include <set>
#include <unordered_set>

#include "base/text/time_text.h"
#include "change/position/coordinate.h"
#include "compat/connect/kafka_cluster.h"

namespace tailrace::migrate {

// What tells one row's record from all others, in Debezium's or in Maxwell's JSON.
struct RecordId {
  std::size_t hash = 0;
  WallTime time;  // The source's.
  bool is_removal = false;
  std::optional<FileCoordinate> coordinate;  // Of its event, where the record says.

  // Nothing for a record that is no row, or that another row could have made too.
  [[nodiscard]] static std::optional<RecordId> of(std::string_view topic, Bytes key, Bytes value);
};

// The ends of a stopped connector's topics, which show what it sent after it last stored its
// position.
class SentRecords {
 public:
  // Reads the last few of each partition. `cluster` outlives this. With `has_tombstones`, a removal
  // is whole once its tombstone follows.
  SentRecords(KafkaCluster& cluster, const std::set<std::string>& topics, bool has_tombstones);

  // Reads each partition back to a record from before `since`, or up to a limit.
  void read_back_to(WallTime since);
  // Of those read so far.
  [[nodiscard]] const std::optional<RecordId>& newest() const { return newest_; }

  // Whether a whole record has this id. Each record matches only once.
  [[nodiscard]] bool take(const RecordId& id);
  // Whether the record is a delete that ends its partition, so that its tombstone is missing.
  [[nodiscard]] bool lacks_tombstone(const RecordId& id) const {
    return unfinished_.contains(id.hash);
  }

  // Of each topic's latest record; empty for a null.
  [[nodiscard]] const std::map<std::string, std::string>& last_keys() const { return last_keys_; }
  [[nodiscard]] bool has_grown();

 private:
  void read_tails();
  // Lengthens the tails that do not reach back to `since`. False if none can grow.
  bool lengthen_tails(WallTime since);

  KafkaCluster& cluster_;
  bool has_tombstones_;
  std::map<kafka::Partition, kafka::Span> spans_;
  std::map<kafka::Partition, kafka::Span> tails_;     // The parts of them that have been read.
  std::map<kafka::Partition, WallTime> first_times_;  // Of each tail's first row.
  std::map<std::string, std::string> last_keys_;
  std::unordered_multiset<std::size_t> whole_;
  std::unordered_set<std::size_t> unfinished_;
  std::optional<RecordId> newest_;
};

}  // namespace tailrace::migrate
