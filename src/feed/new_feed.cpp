#include "feed/new_feed.h"

#include <algorithm>

namespace tailrace {

void TopicSet::add(std::string_view topic) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0; (at = topic.find(NewFeed::any_name)) != std::string_view::npos;) {
    pieces.emplace_back(topic.substr(0, at));
    topic.remove_prefix(at + NewFeed::any_name.size());
  }
  if (pieces.empty()) {
    names_.emplace(topic);
  } else {
    pieces.emplace_back(topic);
    patterns_.emplace_back(std::move(pieces));
  }
}

bool TopicSet::contains(std::string_view topic) const {
  return names_.contains(topic) || std::ranges::any_of(patterns_, [&](const NamePattern& pattern) {
           return pattern.matches(topic, false);
         });
}

}  // namespace tailrace
