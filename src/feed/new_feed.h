#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "change/table_filter.h"

namespace tailrace {

// What a new feed is about to write, so that its sink can look for the same from another feed.
struct NewFeed {
  // Stands for any database or table where the source cannot list them. No sink escapes it.
  static constexpr std::string_view any_name = "AnyName5f3c";

  std::vector<TableName> tables;  // Names or parts of them may be `any_name`.
  bool full_table_name = false;
  bool will_be_scanned = false;
  bool has_routed_topics = false;  // Its rows name their topics, which may be any.
};

// Topics as a destination spells them. In a topic that is added, `NewFeed::any_name` matches any
// text.
class TopicSet {
 public:
  void add(std::string_view topic);
  [[nodiscard]] bool contains(std::string_view topic) const;
  // By its own name, and not by a pattern.
  [[nodiscard]] bool lists(std::string_view topic) const { return names_.contains(topic); }

 private:
  std::set<std::string, std::less<>> names_;
  std::vector<NamePattern> patterns_;
};

}  // namespace tailrace
