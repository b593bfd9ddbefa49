#pragma once

#include <string>
#include <string_view>

#include "base/settings/settings.h"

namespace tailrace::debezium {

// Debezium's schema.name.adjustment.mode and field.name.adjustment.mode.
enum class NameAdjustment { none, avro, avro_unicode };

[[nodiscard]] inline NameAdjustment take_adjustment(Settings& settings, std::string_view name) {
  return settings.take_choice<NameAdjustment>(name, {"none", "avro", "avro_unicode"});
}

// Only a schema's name may have dots.
[[nodiscard]] std::string adjusted_schema_name(std::string_view utf8, NameAdjustment mode);
[[nodiscard]] std::string adjusted_field_name(std::string_view utf8, NameAdjustment mode);

}  // namespace tailrace::debezium
