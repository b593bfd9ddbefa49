#pragma once

#include "format/java/settings.h"
#include "migrate/adopt/table_choice.h"

namespace tailrace::migrate {

// A connector's include and exclude lists.
class DebeziumTables {
 public:
  explicit DebeziumTables(java::Settings& settings);

  // Throws Error.
  [[nodiscard]] TableChoice choose(Source& source) const;

 private:
  using Expressions = std::vector<std::string>;

  [[nodiscard]] std::optional<TableFilter> translation() const;

  Expressions databases_, excluded_databases_, tables_, excluded_tables_, excluded_columns_;
};

}  // namespace tailrace::migrate
