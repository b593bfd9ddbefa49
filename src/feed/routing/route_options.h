#pragma once

#include <string>
#include <vector>

#include "base/settings/option_rule.h"
#include "change/table_filter.h"

namespace tailrace {

enum class VirtualColumns { sent, omitted, null };

// The options that decide, for every format, where a row's message goes and what goes with it.
struct RouteOptions {
  std::string key_column;  // Each is empty unless it was given.
  std::string topic_column;
  std::string headers_column;
  VirtualColumns virtual_columns = VirtualColumns::sent;
  bool transaction_markers = false;

  // Passes over other options. Throws UsageError.
  [[nodiscard]] static RouteOptions read(const OptionList& given);
  [[nodiscard]] OptionList spelled() const;
  [[nodiscard]] static std::vector<OptionName> names(std::vector<OptionName> others = {});

  // `column` is in lower case.
  [[nodiscard]] bool routes_by(const std::string& column) const {
    return column == fold_case(key_column) || column == fold_case(topic_column) ||
           column == fold_case(headers_column);
  }
  [[nodiscard]] bool names_a_column() const {
    return !key_column.empty() || !topic_column.empty() || !headers_column.empty();
  }
};

}  // namespace tailrace
