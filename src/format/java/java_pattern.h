#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/settings.h"

// The regular expressions in a Java program's settings. Making one throws UsageError, which names
// `setting`, if we cannot read it, or would read it otherwise than Java. Using one throws Error for
// a text on which it would take too long.
namespace tailrace::java {

inline constexpr std::size_t max_expression_bytes = 10'000;

class Pattern {
 public:
  Pattern(std::string_view text, std::string_view setting, bool ignores_case = false);

  [[nodiscard]] bool matches(std::string_view text) const;  // All of it.
  [[nodiscard]] bool is_found_in(std::string_view text) const;

 private:
  friend class Rewrite;
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_;
};

// A list with commas, in which `\,` is an expression's own comma.
[[nodiscard]] std::vector<std::string> take_expressions(Settings& settings, std::string_view name);

// Debezium's lists, which match whole names in any letter case.
class NameList {
 public:
  NameList() = default;
  NameList(const std::vector<std::string>& expressions, std::string_view setting);

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool allows(std::string_view name) const { return empty() || has(name); }
  [[nodiscard]] bool empty() const { return patterns_.empty(); }

 private:
  std::vector<Pattern> patterns_;
};

// An expression, and a replacement that may hold `$1` and `${name}`.
class Rewrite {
 public:
  Rewrite(std::string_view expression, std::string_view replacement, std::string_view setting);

  // Matcher.replaceFirst, if the expression matches all of `text`.
  [[nodiscard]] std::optional<std::string> apply(std::string_view text) const;

 private:
  struct Piece {
    std::string text;
    std::optional<std::size_t> group;  // Follows the text.
  };

  Pattern pattern_;
  std::vector<Piece> pieces_{1};
};

}  // namespace tailrace::java
