#pragma once

#include <memory>
#include <string>

#include "base/settings/settings.h"

namespace tailrace::avro {
class Registry;
}

namespace tailrace::debezium {

inline constexpr std::string_view confluent_converter = "io.confluent.connect.avro.AvroConverter";
inline constexpr std::string_view apicurio_converter =
    "io.apicurio.registry.utils.converter.AvroConverter";

// Of the Avro converter for keys, or for values.
struct AvroSettings {
  enum class Subjects { by_topic, by_record, by_both };

  std::string side;  // `key` or `value`
  bool is_apicurios = false;
  Subjects subjects = Subjects::by_topic;
  bool registers = true;
  bool has_metadata = true;                  // The `connect.*` properties of a schema.
  bool replaces_null = true;                 // With the column's default.
  std::shared_ptr<avro::Registry> registry;  // Not a setting: the sink has it.

  // Throws UsageError, also for ids that are not in Confluent's place.
  [[nodiscard]] static AvroSettings read(Settings& settings, std::string side, bool is_apicurios);
};

}  // namespace tailrace::debezium
