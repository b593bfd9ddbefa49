#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "change/table_schema.h"

namespace tailrace::debezium {

// The settings of Debezium and of Connect's JsonConverter that shape a record. docs/adopt.md has
// their names.
struct Config {
  enum class Decimals { precise, floating, text };
  enum class Binaries { bytes, base64, hex };

  struct Converter {
    bool has_schemas = true;
    bool replaces_null = true;  // With the column's default.
  };

  std::string topic_prefix;
  std::optional<Flavor> connector;  // Unset: that of the server.
  Converter key;
  Converter value;
  bool has_tombstones = true;
  Decimals decimals = Decimals::precise;
  Binaries binaries = Binaries::bytes;
  bool is_bigint_precise = false;
  bool has_connect_times = false;
  bool adjusts_years = true;
  std::vector<std::string> boolean_columns;  // db.table.column
  std::string owed_tombstone;                // Names a delete that lacks only its tombstone.

  // Both throw UsageError; `of` also for a setting that is not one of these.
  [[nodiscard]] static Config read(Settings& settings);
  [[nodiscard]] static Config of(const Properties& given);

  [[nodiscard]] std::string topic_of(const TableName& table) const;
};

}  // namespace tailrace::debezium
