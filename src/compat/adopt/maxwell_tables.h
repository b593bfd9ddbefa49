#pragma once

#include "base/settings/settings.h"
#include "compat/adopt/table_choice.h"
#include "format/java/java_pattern.h"

namespace tailrace::migrate {

// Maxwell's `filter` and `exclude_columns`. Calls throw Error.
class MaxwellTables {
 public:
  // Maxwell sends nothing of `own_database`.
  MaxwellTables(Settings& settings, const std::string& own_database);

  [[nodiscard]] TableChoice choose(Source& source) const;

 private:
  // `*`, a name that may be in quotes, or `/regex/`, which may match anywhere.
  struct Name {
    std::optional<NamePattern> pattern;  // If the name translates into a pattern.
    std::optional<java::Pattern> expression;

    [[nodiscard]] static Name of(const std::string& text);
    [[nodiscard]] bool matches(const std::string& name) const;
  };

  // The last rule that matches a table decides.
  struct Rule {
    bool includes = false;
    Name database;
    Name table;
  };

  [[nodiscard]] std::optional<TableFilter> translation() const;

  std::vector<Rule> rules_;
  std::vector<Name> excluded_columns_;
};

}  // namespace tailrace::migrate
