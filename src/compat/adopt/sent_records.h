#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "compat/adopt/record_id.h"
#include "compat/connect/kafka_cluster.h"

namespace tailrace::migrate {

// The ends of a stopped connector's topics, which show what it sent after it last stored its
// position.
class SentRecords {
 public:
  // Reads the last few of each partition. `cluster` outlives this.
  SentRecords(KafkaCluster& cluster, const std::set<std::string>& topics, RecordForm form);

  [[nodiscard]] const RecordForm& form() const { return form_; }

  // Reads each partition back to a record from before `since`, or up to a limit.
  void read_back_to(WallTime since);
  // The same for a topic that a row has named, unless it is known.
  void add_topic(const std::string& topic);
  // Of those read so far.
  [[nodiscard]] const std::optional<RecordId>& newest() const { return newest_; }

  // Whether a whole record has this unique id. Each record matches only once.
  [[nodiscard]] bool take(const RecordId& id);
  // Whether the record is a delete that ends its partition, so that its tombstone is missing.
  [[nodiscard]] bool lacks_tombstone(const RecordId& id) const;

  // For ids that are not unique, and the records that were sent at `since` or later. Taking one
  // gives its time; the latest goes first.
  [[nodiscard]] bool has_alike(const RecordId& id, WallTime since) const;
  [[nodiscard]] std::optional<WallTime> take_alike(const RecordId& id, WallTime since);
  [[nodiscard]] std::size_t count_untaken(WallTime since) const;
  // False if brokers set the times, which then do not show the order of sending.
  [[nodiscard]] bool has_producers_times() const { return has_producers_times_; }

  // Of each topic's latest record; empty for a null.
  [[nodiscard]] const std::map<std::string, std::string>& last_keys() const { return last_keys_; }
  // Whether the latest record of all has the headers that Debezium adds from 3.2 on.
  [[nodiscard]] std::optional<bool> has_context_headers() const { return has_context_headers_; }
  [[nodiscard]] bool has_grown();

 private:
  struct Tail {
    kafka::Span whole;
    kafka::Span read;
    std::optional<WallTime> first_time;     // Of the first row that was read.
    std::optional<std::size_t> unfinished;  // A removal that no record has followed.
  };
  struct Topic {
    std::map<kafka::Partition, Tail> tails;
    WallTime latest;
    std::unordered_multiset<std::size_t> whole;
    std::multiset<std::pair<std::size_t, WallTime>> alike;
  };
  using Names = std::set<std::string>;

  void open(const Names& names);
  void read_tails(const Names& names);
  void note(const kafka::Record& record);
  // Lengthens and reads again the tails that do not reach back to `since_`.
  void read_back(Names names);

  KafkaCluster& cluster_;
  RecordForm form_;
  WallTime since_ = WallTime::max();
  std::map<std::string, Topic> topics_;
  std::map<std::string, std::string> last_keys_;
  std::optional<RecordId> newest_;
  WallTime latest_;
  std::optional<bool> has_context_headers_;
  bool has_producers_times_ = true;
};

}  // namespace tailrace::migrate
