#include "change/exclusion_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/text.h"

namespace tailrace {

ExclusionCheck::ExclusionCheck(const TableFilter& filter) : filter_{filter}, scope_{filter} {
  scope_.excluded_tables.clear();
  scope_.excluded_columns.clear();
  for (const TablePattern& table : filter.excluded_tables) {
    if (table.must_match) exclusions_.push_back({{table, NamePattern::anything()}, true});
  }
  for (const ColumnPattern& column : filter.excluded_columns) {
    if (column.must_match) exclusions_.push_back({column});
  }
}

void ExclusionCheck::note(const TableName& table, std::string_view column) {
  for (Exclusion& each : exclusions_) {
    if (each.matches_watched) continue;
    const ColumnPattern& pattern = each.pattern;
    if (pattern.table.matches(table, scope_.ignore_case) && pattern.column.matches(column, true)) {
      (scope_.watches(table) ? each.matches_watched : each.matches_unwatched) = true;
    } else if (filter_.watches(table)) {
      note_near(each, table, column);
    }
  }
}

// A column of another table is a poor guess once the pattern's own table has been seen.
void ExclusionCheck::note_near(Exclusion& each, const TableName& table,
                               std::string_view column) const {
  const ColumnPattern& pattern = each.pattern;
  if (pattern.table.matches(table, true)) {
    if (!std::exchange(each.has_table, true)) each.meant.clear();
    if (!each.meant.empty()) return;
    const std::string name = lower_case(column);
    if (each.is_of_tables) {
      each.meant = table.text();
    } else if (nearest(lower_case(pattern.column.text()), std::span{&name, 1})) {
      each.meant = fmt::format("{}.{}", table.text(), column);
    }
  } else if (!each.is_of_tables && !each.has_table && each.meant.empty() &&
             pattern.column.matches(column, true) && !filter_.conceals(table, column)) {
    each.meant = fmt::format("{}.{}", table.text(), column);
  }
}

bool ExclusionCheck::is_settled() const {
  return std::ranges::all_of(exclusions_, &Exclusion::matches_watched);
}

std::optional<Error> ExclusionCheck::failure() const {
  for (const Exclusion& each : exclusions_) {
    if (each.matches_watched || (each.matches_unwatched && each.meant.empty())) continue;
    const std::string text = each.is_of_tables ? each.pattern.table.text() : each.pattern.text();
    return Error{fmt::format("{} has {}, which matches nothing in the watched tables",
                             each.is_of_tables ? "exclude_tables" : each.pattern.option(), text),
                 Fix{fmt::format("{} If it need not match now, end it with a question mark: {}?",
                                 each.meant.empty() ? "check its spelling."
                                                    : "perhaps you mean " + each.meant + ".",
                                 text)}};
  }
  return std::nullopt;
}

void waive_matching(TableFilter& filter, const TableFilter& earlier) {
  const auto waive = [](auto& patterns, const auto& known) {
    for (auto& pattern : patterns) {
      const auto is_same = [&](const auto& other) { return other.text() == pattern.text(); };
      if (std::ranges::any_of(known, is_same)) pattern.must_match = false;
    }
  };
  waive(filter.excluded_tables, earlier.excluded_tables);
  waive(filter.excluded_columns, earlier.excluded_columns);
}

}  // namespace tailrace
