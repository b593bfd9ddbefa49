#include "format/maxwell/maxwell_config.h"

#include <algorithm>

#include "base/error.h"
#include "format/java/java_text.h"

namespace tailrace::maxwell {

Config Config::read(Settings& settings) {
  Config config{
      .topic = settings.take_text("kafka_topic").value_or("maxwell"),
      .has_array_keys = settings.take_choice<bool>("kafka_key_format", {"hash", "array"}),
      .partition_by = settings.take_choice<PartitionBy>(
          "producer_partition_by",
          {"database", "table", "primary_key", "transaction_id", "thread_id", "column"}),
      .fallback = settings.take_choice<PartitionBy>(
          "producer_partition_by_fallback", {"database", "table", "primary_key", "transaction_id"}),
      .partition_columns = settings.take_list("producer_partition_columns"),
      .hashes_by_murmur3 =
          settings.take_choice<bool>("kafka_partition_hash", {"default", "murmur3"}),
      .output = {.commit_info = settings.take_boolean("output_commit_info", true),
                 .xoffset = settings.take_boolean("output_xoffset", true),
                 .binlog_position = settings.take_boolean("output_binlog_position", false),
                 .gtid_position = settings.take_boolean("output_gtid_position", false),
                 .server_id = settings.take_boolean("output_server_id", false),
                 .thread_id = settings.take_boolean("output_thread_id", false),
                 .primary_keys = settings.take_boolean("output_primary_keys", false),
                 .primary_key_columns = settings.take_boolean("output_primary_key_columns", false),
                 .nulls = settings.take_boolean("output_nulls", true),
                 .null_zerodates = settings.take_boolean("output_null_zerodates", false)}};
  if (config.topic.empty()) throw UsageError{"kafka_topic is empty", Fix{"name a topic"}};
  if (config.partition_by == PartitionBy::column && config.partition_columns.empty()) {
    throw UsageError{"producer_partition_by = column needs producer_partition_columns",
                     Fix{"name the columns"}};
  }
  return config;
}

Config Config::of(const Properties& given) {
  Settings settings = java_settings(given);
  Config config = read(settings);
  settings.refuse_the_rest();
  return config;
}

std::string Config::topic_of(const TableName& table, std::string_view type) const {
  const std::pair<std::string_view, std::string_view> blanks[] = {
      {"%{database}", table.database}, {"%{table}", table.table}, {"%{type}", type}};
  std::string name;
  for (std::string_view rest = topic; !rest.empty();) {
    const auto* blank = std::ranges::find_if(
        blanks, [&](const auto& each) { return rest.starts_with(each.first); });
    const bool is_blank = blank != std::end(blanks);
    name += is_blank ? blank->second : rest.substr(0, 1);
    rest.remove_prefix(is_blank ? blank->first.size() : 1);
  }
  return java::topic_name(name);
}

}  // namespace tailrace::maxwell
