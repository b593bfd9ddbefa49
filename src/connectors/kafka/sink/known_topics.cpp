#include "connectors/kafka/sink/known_topics.h"

#include <fmt/core.h>

#include "base/text/name_escape.h"
#include "base/text/typed_text.h"

namespace tailrace::kafka {
namespace {

constexpr Duration refresh_period = std::chrono::minutes{1};
// For a topic that the broker may make when it is asked for, and for one that it has agreed to
// make.
constexpr Duration possible_topic_wait = std::chrono::seconds{5};
constexpr Duration new_topic_wait = std::chrono::seconds{20};

// An application's row must reach neither a topic that holds others' state, nor one by a cut name.
void require_routable(const std::string& topic, bool is_reserved, const TableName& table) {
  if (!is_reserved && topic.size() < longest_topic_bytes) return;
  throw RowRefused{
      fmt::format("a row of {} names the topic {}, which is {}", table.text(),
                  quoted_excerpt(topic), is_reserved ? "reserved" : "too long"),
      Fix{"mend what writes the column that names it, and skip the row or rescan the table"}};
}

}  // namespace

void KnownTopics::look_ahead(const TopicSet& wanted) {
  TopicNames names;
  for (const auto& [name, partitions] : layout_of(client_).partition_counts) {
    if (wanted.lists(name) && !destination_.is_internal(name) && !topics_.contains(name))
      names.insert(name);
  }
  look_up(names, {});
}

void KnownTopics::prepare(std::span<const std::string_view> feed_topics) {
  TopicNames names;
  for (const std::string_view feed_topic : feed_topics) {
    if (used_.contains(feed_topic)) continue;
    std::string name = destination_.topic_of(feed_topic);
    if (!topics_.contains(name)) names.insert(std::move(name));
  }
  make(names);
}

const KnownTopics::Topic& KnownTopics::of(const Message& message) {
  const std::string_view feed_topic =
      message.routing != nullptr ? message.routing->topic : message.topic;
  if (last_used_ != nullptr && last_used_->first == feed_topic) return *last_used_->second;
  auto found = used_.find(feed_topic);
  if (found == used_.end())
    found = used_.emplace(feed_topic, &first_use(feed_topic, message)).first;
  last_used_ = &*found;
  return *found->second;
}

KnownTopics::Topic& KnownTopics::first_use(std::string_view feed_topic, const Message& message) {
  const std::string name = destination_.topic_of(feed_topic);
  if (message.has_routed_topic()) {
    require_routable(name, destination_.is_internal(name), *message.table);
    if (!topics_.contains(name)) make_for_row(name);
  } else if (name == destination_.checkpoints.topic) {
    throw Error{fmt::format("the records of {} would go to the checkpoints' topic", feed_topic),
                Fix{"choose another topic_prefix or checkpoint_topic"}};
  } else if (!topics_.contains(name)) {
    make({name});
  }
  Topic& topic = topics_.at(name);
  // A name that is too long for Kafka is cut, and two tables' keys would then mix in one topic.
  if (topic.feed_topic && destination_.topic_name.empty()) {
    throw Error{fmt::format("{} and {} would share the topic {}, as Kafka's names end at 249 bytes",
                            *topic.feed_topic, feed_topic, name),
                Fix{"give each a feed of its own, with a topic_name"}};
  }
  require_small_batches(topic);
  if (!topic.feed_topic) partitions_ += topic.partitions;
  topic.feed_topic = feed_topic;
  return topic;
}

// An operator may skip a row whose topic cannot be had. It is no dead letter unless the name itself
// is at fault, since the row will fit once the topic is there.
void KnownTopics::make_for_row(const std::string& name) {
  try {
    if (!missing_.contains(name)) return make({name});
  } catch (const Refusal& refusal) {
    missing_.emplace(name, refusal);
  }
  const Refusal& why = missing_.at(name);
  if (why.code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION) throw RowRefused{why.what(), why.fix()};
  throw Refused{why.what(), why.fix()};
}

// A topic that could not be made may be there all the same, or come by being asked for.
void KnownTopics::make(const TopicNames& names) {
  const std::map<std::string, NotMade> refused = create_topics(client_, names, {});
  look_up(names, refused.empty() ? new_topic_wait : possible_topic_wait);
  for (const std::string& name : names) {
    if (topics_.contains(name)) continue;
    const auto why = refused.find(name);
    if (why == refused.end())
      throw TransientError{fmt::format("{} has no topic {} yet", client_.name(), name)};
    why->second.raise(
        client_, name,
        Fix{"create it yourself, or give this user the ACLs that docs/kafka.md lists"});
  }
}

void KnownTopics::look_up(const TopicNames& names, Duration wait) {
  const std::map<std::string, std::int32_t> counts = partition_counts(client_, names, wait);
  TopicNames found;
  for (const auto& [name, count] : counts) found.insert(name);
  std::map<std::string, Config> settings =
      topic_settings(client_, found, TopicLimits::setting_names);
  for (const auto& [name, count] : counts) {
    Topic& topic = topics_[name];
    topic.name = name;
    topic.handle = client_.topic(name);
    if (topic.feed_topic) partitions_ += count - topic.partitions;
    topic.partitions = count;
    topic.limits = {settings[name], options_, destination_.service_bytes,
                    destination_.learned->refusals_of(name)};
    if (topic.feed_topic) require_small_batches(topic);
  }
}

void KnownTopics::require_small_batches(const Topic& topic) const {
  if (topic.limits.most_bytes() >= batch_bytes_) return;
  destination_.learned->batch_bytes = topic.limits.most_bytes();
  throw TransientError{fmt::format("the topic {} needs smaller batches", topic.name)};
}

void KnownTopics::refresh() {
  if (Steady::now() < refreshed_at_ + refresh_period) return;
  destination_.learned->forget_old_refusals();
  missing_.clear();
  TopicNames names;
  for (const auto& [name, topic] : topics_) names.insert(name);
  look_up(names, {});
  refreshed_at_ = Steady::now();
}

const KnownTopics::Topic* KnownTopics::named(const std::string& name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

}  // namespace tailrace::kafka
