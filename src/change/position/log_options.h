#pragma once

#include <optional>

#include "base/settings/option_rule.h"
#include "change/position/position.h"

namespace tailrace {

// The options that say how a source reads its log. A feed only passes them on.
struct LogOptions {
  std::optional<CoordinateMode> coordinates;  // As given, or as a cursor implies.
  // DDL may be missing from the log, if it is run from a database that the server does not log.
  bool accept_binlog_filter = false;
  // Where the log has no column names, use today's definitions even though DDL lies in between.
  bool accept_current_schema = false;

  // Throws UsageError.
  [[nodiscard]] static LogOptions read(const OptionList& given,
                                       const std::optional<PositionSpec>& cursor);
  [[nodiscard]] OptionList spelled() const;
  [[nodiscard]] static std::vector<OptionName> names();
};

// Nothing unless `spec` is a Position.
[[nodiscard]] std::optional<CoordinateMode> mode_of(const std::optional<PositionSpec>& spec);

// The one mode among those that are set, or else `otherwise`. Throws UsageError if they are mixed.
[[nodiscard]] CoordinateMode common_mode(std::initializer_list<std::optional<CoordinateMode>> modes,
                                         std::optional<CoordinateMode> otherwise);

}  // namespace tailrace
