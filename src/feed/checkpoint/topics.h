#pragma once

#include <cstdint>
#include <string>

#include "feed/checkpoint/checkpoint.h"

namespace tailrace {

// Gives each table its topic, and numbers the topic's schemas, in a checkpoint's `topics`.
class Topics {
 public:
  using Entry = std::pair<const std::string, TopicState>;

  Topics(Checkpoint& state, bool full_table_name)
      : state_{state}, full_table_name_{full_table_name} {}

  // Throws Error if another table has the topic's name. The entry is valid until it is released.
  const Entry& claim(const TableName& table);
  // Rows with other columns than the last begin a new version.
  void note_columns(const std::string& topic, std::uint64_t digest);
  // Forgets the topics of tables that the feed no longer has.
  void release_if(const std::function<bool(const TableName&)>& is_gone);

 private:
  Checkpoint& state_;
  bool full_table_name_;
};

// Null if the table has no topic. A table keeps its topic when `full_table_name` is set or unset.
[[nodiscard]] const Topics::Entry* topic_of(const Checkpoint& state, const TableName& table);

[[nodiscard]] inline bool has_sent_rows(const Checkpoint& state, const TableName& table) {
  const Topics::Entry* topic = topic_of(state, table);
  return topic != nullptr && topic->second.columns_digest != 0;
}

// Differs when the rows' messages would have other fields or types. Never 0.
[[nodiscard]] std::uint64_t columns_digest(const TableSchema& schema,
                                           bool shows_declared_types = false);

}  // namespace tailrace
