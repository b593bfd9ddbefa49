#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "change/table_filter.h"

namespace tailrace {

// Finds the exclusions that must match something and do not. A typo in one would send out the very
// data that it was meant to exclude.
class ExclusionCheck {
 public:
  explicit ExclusionCheck(const TableFilter& filter);

  // The filter without its exclusions: `note` should get the columns of its databases.
  [[nodiscard]] const TableFilter& scope() const { return scope_; }
  void note(const TableName& table, std::string_view column);

  // Whether every such exclusion has matched a watched table, so that no more need be noted.
  [[nodiscard]] bool is_settled() const;
  // The first that has not matched.
  [[nodiscard]] std::optional<Error> failure() const;

 private:
  struct Exclusion {
    ColumnPattern pattern;
    bool is_of_tables = false;
    bool matches_watched = false;
    bool matches_unwatched = false;
    bool has_table = false;  // The pattern's table part matches a watched table.
    std::string meant;       // A watched table or column that it nearly matches.
  };

  void note_near(Exclusion& each, const TableName& table, std::string_view column) const;

  TableFilter filter_;
  TableFilter scope_;
  std::vector<Exclusion> exclusions_;
};

// The exclusions that `filter` shares with `earlier` need no longer match.
void waive_matching(TableFilter& filter, const TableFilter& earlier);

}  // namespace tailrace
