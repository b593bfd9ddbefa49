#pragma once

#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "change/table_schema.h"

namespace tailrace::maxwell {

// The settings of Maxwell that shape a record. docs/adopt.md has their names.
struct Config {
  enum class PartitionBy { database, table, primary_key, transaction_id, thread_id, column };

  std::string topic;
  bool has_array_keys = false;
  PartitionBy partition_by = PartitionBy::database;
  PartitionBy fallback = PartitionBy::database;  // For a row with none of `partition_columns`.
  std::vector<std::string> partition_columns;
  bool hashes_by_murmur3 = false;

  struct Output {
    bool commit_info = true;
    bool xoffset = true;
    bool binlog_position = false;
    bool gtid_position = false;
    bool server_id = false;
    bool thread_id = false;
    bool primary_keys = false;
    bool primary_key_columns = false;
    bool nulls = true;
    bool null_zerodates = false;
  } output;

  // Both throw UsageError; `of` also for a setting that is not one of these.
  [[nodiscard]] static Config read(Settings& settings);
  [[nodiscard]] static Config of(const Properties& given);

  [[nodiscard]] std::string topic_of(const TableName& table, std::string_view type) const;
};

}  // namespace tailrace::maxwell
