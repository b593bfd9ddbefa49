#include "connectors/kafka/client/topic_admin.h"

#include <fmt/core.h>

#include "base/net/uri_parameters.h"

namespace tailrace::kafka {
namespace {

// A controller takes 10,000 topics and partitions in one request.
constexpr std::size_t created_at_once = 100;
constexpr std::size_t described_at_once = 1000;

using Names = std::span<const std::string>;

void in_groups(const TopicNames& topics, std::size_t most, const std::function<void(Names)>& use) {
  const std::vector<std::string> all{topics.begin(), topics.end()};
  for (std::size_t at = 0; at < all.size(); at += most) {
    use(Names{all}.subspan(at, std::min(most, all.size() - at)));
  }
}

// librdkafka's admin calls take an array of objects that stay the caller's.
template <typename Object, auto destroy>
struct OwnedArray {
  Object* add(Object* object) {
    owned.emplace_back(object);
    return objects.emplace_back(object);
  }

  std::vector<Owned<Object, destroy>> owned;
  std::vector<Object*> objects;
};

Config settings_in(const rd_kafka_ConfigResource_t* resource) {
  Config settings;
  std::size_t count = 0;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(resource, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span{entries, count}) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value != nullptr) settings[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return settings;
}

void describe(Client& client, Names topics, std::span<const char* const> names,
              std::map<std::string, Config>& found) {
  OwnedArray<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> asked;
  for (const std::string& topic : topics) {
    auto* resource = asked.add(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    for (const char* name : names) rd_kafka_ConfigResource_set_config(resource, name, "");
  }
  const std::string action = "read the settings of " + some_of(topics);
  client.await(action, [&] {
    const Answer answer = ask_once(client, action, [&](auto options, auto queue) {
      rd_kafka_DescribeConfigs(client.handle(), asked.objects.data(), topics.size(), options,
                               queue);
    });
    if (const auto code = rd_kafka_event_error(answer.get()))
      return is_passing(code) ? code : RD_KAFKA_RESP_ERR_NO_ERROR;
    std::size_t count = 0;
    const rd_kafka_ConfigResource_t** results = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
    for (const rd_kafka_ConfigResource_t* result : std::span{results, count}) {
      const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(result);
      if (is_passing(code)) return code;
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        found[rd_kafka_ConfigResource_name(result)] = settings_in(result);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
}

NotMade not_made(rd_kafka_resp_err_t code, const char* reason) {
  const bool has_words = reason != nullptr && *reason != '\0';
  return {code, fit_to_show(has_words ? reason : rd_kafka_err2str(code), {})};
}

enum class Creation { real, trial };

std::map<std::string, NotMade> create(Client& client, Names topics, const TopicShape& shape,
                                      Creation creation) {
  const std::string action = "create " + some_of(topics);
  OwnedArray<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted;
  for (const std::string& topic : topics) {
    auto* one = wanted.add(
        rd_kafka_NewTopic_new(topic.c_str(), shape.partitions, shape.replicas, nullptr, 0));
    if (one == nullptr) client.fail(action, RD_KAFKA_RESP_ERR_INVALID_CONFIG);
    for (const auto& [name, value] : shape.settings) {
      rd_kafka_NewTopic_set_config(one, name.c_str(), value.c_str());
    }
  }
  std::map<std::string, NotMade> refused;
  client.await(action, [&] {
    refused.clear();
    const Answer answer = ask_once(client, action, [&](auto options, auto queue) {
      rd_kafka_AdminOptions_set_validate_only(options, creation == Creation::trial, nullptr, 0);
      rd_kafka_CreateTopics(client.handle(), wanted.objects.data(), topics.size(), options, queue);
    });
    if (const auto code = rd_kafka_event_error(answer.get())) {
      for (const std::string& topic : topics)
        refused[topic] = not_made(code, rd_kafka_event_error_string(answer.get()));
      return is_passing(code) ? code : RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    std::size_t count = 0;
    const rd_kafka_topic_result_t** results = rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(answer.get()), &count);
    for (const rd_kafka_topic_result_t* result : std::span{results, count}) {
      const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
      if (is_passing(code)) return code;
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        continue;
      refused[rd_kafka_topic_result_name(result)] =
          not_made(code, rd_kafka_topic_result_error_string(result));
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return refused;
}

std::optional<NotMade> create_one(Client& client, const std::string& topic, const TopicShape& shape,
                                  Creation creation) {
  const auto refused = create(client, {&topic, 1}, shape, creation);
  return refused.empty() ? std::nullopt : std::optional{refused.begin()->second};
}

}  // namespace

std::map<std::string, Config> topic_settings(Client& client, const TopicNames& topics,
                                             std::span<const char* const> names) {
  std::map<std::string, Config> found;
  in_groups(topics, described_at_once, [&](Names some) { describe(client, some, names, found); });
  return found;
}

void NotMade::raise(const Client& client, const std::string& topic, const Fix& fix) const {
  const std::string cause =
      fmt::format("cannot create the topic {} on {}: {}", topic, client.name(), reason);
  if (code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR) {
    throw TransientError{cause, Fix{"start the brokers that are down, or lower their "
                                    "default.replication.factor"}};
  }
  throw Refusal{code, cause, fix};
}

std::map<std::string, NotMade> create_topics(Client& client, const TopicNames& topics,
                                             const TopicShape& shape) {
  std::map<std::string, NotMade> refused;
  in_groups(topics, created_at_once,
            [&](Names some) { refused.merge(create(client, some, shape, Creation::real)); });
  return refused;
}

void create_topic(Client& client, const std::string& topic, std::span<const TopicShape> shapes) {
  std::optional<NotMade> refused;
  for (const TopicShape& shape : shapes) {
    refused = create_one(client, topic, shape, Creation::real);
    if (!refused) break;
  }
  if (refused) {
    const bool lacks_acl = refused->code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    refused->raise(
        client, topic,
        Fix{fmt::format("{}create it yourself with {} partition(s) and "
                        "cleanup.policy=compact",
                        lacks_acl ? "give this user the ACLs that docs/kafka.md lists, or " : "",
                        shapes.back().partitions)});
  }
  client.await("create the topic " + topic, [&] {
    return layout_of(client).partition_counts[topic] > 0 ? RD_KAFKA_RESP_ERR_NO_ERROR
                                                         : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  });
}

// The brokers' default will not do by itself: it is 1 unless somebody has set it. Nor will a count
// of those that are up. So the cluster is asked what it would allow: KRaft's controller counts a
// broker that is down. ZooKeeper's does not, and then a default that cannot be met says to wait.
int safe_replicas(Client& client, const std::string& topic) {
  const auto refusal_of = [&](int replicas) {
    return create_one(client, topic, {.partitions = 1, .replicas = replicas}, Creation::trial);
  };
  for (int replicas = Layout::most_replicas; replicas > 0; --replicas) {
    if (refusal_of(replicas)) continue;
    const auto refused =
        replicas < Layout::most_replicas ? refusal_of(brokers_default) : std::nullopt;
    if (refused && refused->code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR)
      refused->raise(client, topic, {});
    return replicas;
  }
  return brokers_default;
}

}  // namespace tailrace::kafka
