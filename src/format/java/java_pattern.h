#pragma once

#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "change/table_filter.h"

// The regular expressions in a Java program's settings. Making one throws UsageError, which names
// `setting`, if we cannot read it, or would read it otherwise than Java.
namespace tailrace::java {

[[nodiscard]] std::regex pattern(const std::string& text, std::string_view setting,
                                 bool ignores_case = false);

// Debezium's lists, which match whole names in any letter case.
class NameList {
 public:
  NameList() = default;
  NameList(const std::vector<std::string>& expressions, std::string_view setting);

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] bool allows(const std::string& name) const { return empty() || has(name); }
  [[nodiscard]] bool empty() const { return compiled_.empty(); }

 private:
  std::vector<std::regex> compiled_;
};

// An expression, and a replacement that may hold `$1` and `${name}`.
class Rewrite {
 public:
  Rewrite(const std::string& expression, std::string_view replacement, std::string_view setting);

  // Matcher.replaceFirst, if the expression matches all of `text`.
  [[nodiscard]] std::optional<std::string> apply(const std::string& text) const;

 private:
  std::regex expression_;
  std::string format_;  // As std::match_results takes it.
};

// The parts of a dotted name, if `regex` holds only plain characters, dots and `.*`.
[[nodiscard]] std::optional<std::vector<NamePattern>> patterns_of(std::string_view regex);
// The same for expressions of db.table.column, which may also hold choices like `(a|b)`.
[[nodiscard]] std::optional<std::vector<ColumnPattern>> column_patterns_of(
    const std::vector<std::string>& expressions);

}  // namespace tailrace::java
