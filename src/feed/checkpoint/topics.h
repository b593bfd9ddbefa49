#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "feed/checkpoint/checkpoint.h"

namespace tailrace {

// Gives each table its topic, and numbers the topic's schemas, in a checkpoint's `topics`.
class Topics {
 public:
  using Entry = std::map<std::string, TopicState>::value_type;

  Topics(Checkpoint& state, bool full_table_name)
      : topics_{state.topics}, full_table_name_{full_table_name} {}

  // Throws Error if another table has it. Valid as long as the checkpoint.
  const Entry& claim(const TableName& table);
  // Rows with other columns than the last begin a new version.
  void note_columns(const std::string& topic, std::uint64_t digest);
  // Of a dropped table, or of every table in a dropped database.
  void release(const TableName& table);

 private:
  std::map<std::string, TopicState>& topics_;
  bool full_table_name_;
};

// Differs when the rows' messages would have other fields or types. Never 0.
[[nodiscard]] std::uint64_t columns_digest(const TableSchema& schema);

}  // namespace tailrace
