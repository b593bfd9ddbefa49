#include "feed/checkpoint/topics.h"

#include <fmt/core.h>

#include "base/error.h"

namespace tailrace {

const Topics::Entry& Topics::claim(const TableName& table) {
  const std::string name = table.table.empty() ? table.database + ".*"
                           : full_table_name_  ? table.text()
                                               : table.table;
  // It keeps the topic that it had before `full_table_name` was set or unset.
  if (const auto other = topics_.find(full_table_name_ ? table.table : table.text());
      other != topics_.end() && other->second.owner == table) {
    return *other;
  }
  Entry& topic = *topics_.try_emplace(name).first;
  std::optional<TableName>& owner = topic.second.owner;
  if (!owner) owner = table;
  if (owner == table) return topic;
  throw Error{fmt::format("the tables `{}`.`{}` and `{}`.`{}` would share the topic {}",
                          owner->database, owner->table, table.database, table.table, name),
              Fix{full_table_name_ ? "leave one of them out with exclude_tables"
                                   : "use the option full_table_name, or leave one of them out"}};
}

void Topics::note_columns(const std::string& topic, std::uint64_t digest) {
  TopicState& state = topics_.at(topic);
  if (state.columns_digest != 0) ++state.version;
  state.columns_digest = digest;
}

void Topics::release(const TableName& table) {
  for (auto& [name, topic] : topics_) {
    if (topic.owner && topic.owner->database == table.database &&
        (table.table.empty() || topic.owner->table == table.table)) {
      topic.owner.reset();
    }
  }
}

// It is stored, so it cannot be std::hash. This is FNV-1a.
std::uint64_t columns_digest(const TableSchema& schema) {
  std::uint64_t digest = 0xcbf29ce484222325;
  const auto add = [&](std::uint8_t byte) { digest = (digest ^ byte) * 0x100000001b3; };
  for (const Column& column : schema.columns) {
    for (const char c : column.name) add(static_cast<std::uint8_t>(c));
    add(0);
    add(static_cast<std::uint8_t>(column.type));
  }
  return digest | 1;
}

}  // namespace tailrace
