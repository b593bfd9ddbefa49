#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/table_filter.h"

// Java's regular expressions as our patterns, where they are that simple.
namespace tailrace::java {

// The parts of a dotted name, if `regex` has nothing but literals, dots and `.*`.
[[nodiscard]] std::optional<std::vector<NamePattern>> patterns_of(std::string_view regex);
// The same for expressions of db.table.column, which may also hold choices like `(a|b)`.
[[nodiscard]] std::optional<std::vector<ColumnPattern>> column_patterns_of(
    const std::vector<std::string>& expressions);

}  // namespace tailrace::java
