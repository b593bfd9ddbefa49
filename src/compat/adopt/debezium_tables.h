#pragma once

#include "base/settings/settings.h"
#include "compat/adopt/table_choice.h"

namespace tailrace::migrate {

// A connector's include and exclude lists.
class DebeziumTables {
 public:
  explicit DebeziumTables(Settings& settings);

  // Throws Error.
  [[nodiscard]] TableChoice choose(Source& source) const;

 private:
  using Expressions = std::vector<std::string>;

  [[nodiscard]] std::optional<TableFilter> translation() const;

  Expressions databases_, excluded_databases_, tables_, excluded_tables_, excluded_columns_;
};

}  // namespace tailrace::migrate
