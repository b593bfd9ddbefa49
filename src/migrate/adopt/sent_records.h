#pragma once

#include <set>
#include <unordered_set>

#include "base/time_text.h"
#include "change/coordinate.h"
#include "migrate/kafka_cluster.h"

namespace tailrace::migrate {

// What tells one row's record from all others, in Debezium's or in Maxwell's JSON.
struct RecordMark {
  std::size_t hash = 0;
  WallTime time;  // The source's.
  bool is_removal = false;
  std::optional<FileOffset> place;  // Of its event, where the record says.

  // Nothing for a record that is no row, or that another row could have made too.
  [[nodiscard]] static std::optional<RecordMark> of(std::string_view topic, Bytes key, Bytes value);
};

// The ends of a stopped connector's topics, which show what it sent after it last stored its place.
class SentRecords {
 public:
  // `cluster` outlives this. With `has_tombstones`, a removal is whole once its tombstone follows.
  SentRecords(KafkaCluster& cluster, const std::set<std::string>& topics, bool has_tombstones);

  // Reads each partition back to a record from before `since`, or up to a limit.
  void read_back_to(WallTime since);
  // Of those read so far.
  [[nodiscard]] const std::optional<RecordMark>& newest() const { return newest_; }

  // Whether a whole record has this mark. Each answers once.
  [[nodiscard]] bool take(const RecordMark& mark);
  // Whether it is a removal's, and the last record of its partition where a tombstone should be.
  [[nodiscard]] bool lacks_tombstone(const RecordMark& mark) const {
    return unfinished_.contains(mark.hash);
  }

  // Of each topic's latest record; empty for a null.
  [[nodiscard]] std::map<std::string, std::string> last_keys() const;
  [[nodiscard]] bool has_grown();

 private:
  // Returns the partitions whose first record is not from before `since`.
  std::set<kafka::Partition> read(const std::map<kafka::Partition, kafka::Span>& tails,
                                  WallTime since);
  [[nodiscard]] std::map<kafka::Partition, kafka::Span> tails_of(std::int64_t records) const;

  KafkaCluster& cluster_;
  bool has_tombstones_;
  std::map<kafka::Partition, kafka::Span> spans_;
  std::unordered_multiset<std::size_t> whole_;
  std::unordered_set<std::size_t> unfinished_;
  std::optional<RecordMark> newest_;
};

}  // namespace tailrace::migrate
