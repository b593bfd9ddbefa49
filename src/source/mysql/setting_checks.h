#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/binlog/event.h"
#include "source/source.h"

namespace tailrace::mysql {

// Global variables by name; one that a server lacks, or `read_settings` does not ask for, reads as
// empty.
struct Settings {
  std::map<std::string, std::string, std::less<>> values;

  [[nodiscard]] std::string operator[](std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

// RDS keeps its retention in a procedure, and Aurora shares that.
[[nodiscard]] bool is_managed(const Settings& settings);

// Whether the binlog holds every row whole, and can be followed in `mode`. Failures stop a stream.
[[nodiscard]] std::vector<Finding> check_logging(const Settings& settings, CoordinateMode mode);
// What makes a stream safer, but is not needed for one.
[[nodiscard]] std::vector<Finding> check_durability(const Settings& settings);
[[nodiscard]] Finding check_metadata(const Settings& settings);
// For a replica. `name` is that of the setting that makes it log what it applies.
[[nodiscard]] Finding check_relay_setting(const Settings& settings, const std::string& name);

// As Source::retention.
[[nodiscard]] std::optional<Duration> known_retention(const Settings& settings);

// Whether rows that a foreign key changes are logged.
[[nodiscard]] bool logs_cascades(const Settings& settings);

}  // namespace tailrace::mysql
