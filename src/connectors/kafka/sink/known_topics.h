#pragma once

#include "connectors/kafka/client/topic_admin.h"
#include "connectors/kafka/sink/topic_limits.h"

namespace tailrace::kafka {

// The topics that one run writes to. Each call asks about all of its topics at once, as a round
// trip for each would outlast a transaction. Calls throw as the Client does.
class KnownTopics {
 public:
  struct Topic {
    std::string name;
    rd_kafka_topic_t* handle = nullptr;
    std::int32_t partitions = 0;
    TopicLimits limits;
    std::optional<std::string> feed_topic;  // The name under which it has been used.
  };

  // All three outlive it. No batch of `client` is larger than `batch_bytes`.
  KnownTopics(Client& client, const Destination& destination, const SinkOptions& options,
              std::size_t batch_bytes)
      : client_{client}, destination_{destination}, options_{options}, batch_bytes_{batch_bytes} {}

  // Looks up those of `wanted` that are there. It passes over patterns: the client would go on
  // asking for others' topics, and so have a broker make them again once they are deleted.
  void look_ahead(const TopicSet& wanted);
  // Makes those that are missing. The names are the feed's.
  void prepare(std::span<const std::string_view> feed_topics);
  // Does as `prepare` if need be. A row is refused if the topic that it names cannot be made.
  [[nodiscard]] const Topic& of(const Message& message);
  // Asks again, once in a while.
  void refresh();

  // Null if it is not among them.
  [[nodiscard]] const Topic* named(const std::string& name) const;
  // Of the topics that have been used.
  [[nodiscard]] std::int64_t partitions() const { return partitions_; }

 private:
  Topic& first_use(std::string_view feed_topic, const Message& message);
  void make_for_row(const std::string& name);
  void make(const TopicNames& names);
  void look_up(const TopicNames& names, Duration wait);
  void require_small_batches(const Topic& topic) const;

  Client& client_;
  const Destination& destination_;
  const SinkOptions& options_;
  std::size_t batch_bytes_;
  std::map<std::string, Topic> topics_;
  std::map<std::string, Topic*, std::less<>> used_;  // By the feed's or the routing's names.
  std::pair<const std::string, Topic*>* last_used_ = nullptr;
  std::map<std::string, Refusal> missing_;  // That rows have named since the last refresh.
  std::int64_t partitions_ = 0;
  Deadline refreshed_at_ = Steady::now();
};

}  // namespace tailrace::kafka
