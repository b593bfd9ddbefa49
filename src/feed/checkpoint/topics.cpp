#include "feed/checkpoint/topics.h"

#include <fmt/core.h>

#include "base/error.h"
#include "feed/checkpoint/stable_hash.h"

namespace tailrace {

const Topics::Entry* topic_of(const Checkpoint& state, const TableName& table) {
  for (const std::string& name :
       {table.table.empty() ? table.database + ".*" : table.text(), table.table}) {
    const auto found = state.topics.find(name);
    if (found != state.topics.end() && found->second.owner == table) return &*found;
  }
  return nullptr;
}

const Topics::Entry& Topics::claim(const TableName& table) {
  if (const Entry* own = topic_of(state_, table)) return *own;
  const std::string name = table.table.empty() ? table.database + ".*"
                           : full_table_name_  ? table.text()
                                               : table.table;
  if (!state_.topics.contains(name)) {
    state_.topics.edit(name) = {table, state_.first_version};
    return *state_.topics.find(name);
  }
  const TableName& owner = state_.topics.at(name).owner;
  throw Error{fmt::format("the tables `{}`.`{}` and `{}`.`{}` would share the topic {}",
                          owner.database, owner.table, table.database, table.table, name),
              Fix{full_table_name_ ? "leave one of them out with exclude_tables"
                                   : "use the option full_table_name, or leave one of them out"}};
}

void Topics::note_columns(const std::string& topic, std::uint64_t digest) {
  TopicState& state = state_.topics.edit(topic);
  if (state.columns_digest != 0) ++state.version;
  state.columns_digest = digest;
}

void Topics::release_if(const std::function<bool(const TableName&)>& is_gone) {
  state_.topics.erase_if([&](const std::string&, const TopicState& topic) {
    if (!is_gone(topic.owner)) return false;
    if (topic.columns_digest != 0)
      state_.first_version = std::max(state_.first_version, topic.version + 1);
    return true;
  });
}

std::uint64_t columns_digest(const TableSchema& schema, bool shows_declared_types) {
  StableHash hash;
  for (const Column& column : schema.columns) {
    hash.add(column.name);
    hash.add(std::uint8_t{0});
    hash.add(static_cast<std::uint8_t>(column.type));
    if (!shows_declared_types) continue;
    hash.add(static_cast<std::uint8_t>(column.is_hidden));
    const Declaration& declared = column.declared;
    if (column.type <= ColumnType::unsigned_integer) hash.add(declared.type);
    if (column.type == ColumnType::decimal)
      hash.add(fmt::format("{},{}", declared.precision, declared.scale));
  }
  return hash.value | 1;
}

}  // namespace tailrace
