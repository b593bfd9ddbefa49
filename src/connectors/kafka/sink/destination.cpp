#include "connectors/kafka/sink/destination.h"

#include "base/text/name_escape.h"

namespace tailrace::kafka {
namespace {

constexpr Duration refusal_lifetime = std::chrono::minutes{10};

}  // namespace

Refusals Learned::refusals_of(const std::string& topic) const {
  const std::scoped_lock lock{mutex_};
  const auto found = refusals_.find(topic);
  return found == refusals_.end() ? Refusals{} : found->second.first;
}

void Learned::note(const std::string& topic, const Refusals& refusals) {
  const std::scoped_lock lock{mutex_};
  refusals_[topic] = {refusals, Steady::now() + refusal_lifetime};
}

void Learned::forget_old_refusals() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(refusals_, [](const auto& entry) { return entry.second.second < Steady::now(); });
}

std::string Destination::topic_of(std::string_view feed_topic) const {
  return escape_topic(topic_prefix + std::string{topic_name.empty() ? feed_topic : topic_name});
}

}  // namespace tailrace::kafka
