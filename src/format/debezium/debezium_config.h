#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "change/table_schema.h"
#include "format/debezium/avro/avro_settings.h"
#include "format/debezium/avro/name_adjustment.h"

namespace tailrace::debezium {

class ColumnRules;
class Transform;

// The settings of Debezium, and of Connect's transforms and converters, that shape a record.
// docs/adopt.md has their names.
struct Config {
  enum class Decimals { precise, floating, text };
  enum class Binaries { bytes, base64, hex };

  struct Converter {
    enum class Kind { json, string, avro };

    Kind kind = Kind::json;
    bool has_schemas = true;
    bool replaces_null = true;  // With the column's default.
    AvroSettings avro;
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
  NameAdjustment schema_names = NameAdjustment::none;
  NameAdjustment field_names = NameAdjustment::none;
  std::vector<std::string> boolean_columns;  // db.table.column
  // Names a change whose first `sent_records` records the connector has sent, and not the rest.
  std::string owed_tombstone;
  std::size_t sent_records = 1;
  std::shared_ptr<const ColumnRules> columns;
  std::vector<std::shared_ptr<const Transform>> transforms;

  // What the transforms mean for whoever would recognise a record.
  bool keeps_envelopes = true;
  bool has_outbox = false;
  std::vector<std::string> unsteady_fields;  // Added ones that need not be equal when sent again.

  // Both throw UsageError; `of` also for a setting that is not one of these.
  [[nodiscard]] static Config read(Settings& settings, const Properties& secrets);
  [[nodiscard]] static Config of(const Properties& given, const Properties& secrets);

  [[nodiscard]] bool has_avro() const {
    return key.kind == Converter::Kind::avro || value.kind == Converter::Kind::avro;
  }
  [[nodiscard]] std::string topic_of(const TableName& table) const;
};

}  // namespace tailrace::debezium
