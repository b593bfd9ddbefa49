#include "format/java/wildcards.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "format/java/java_pattern.h"

namespace tailrace::java {
namespace {

constexpr std::size_t max_column_patterns = 1000;
constexpr std::ptrdiff_t max_choices = 20;

// Appends to `into` each text that the choices in `regex` can make. False for other groups.
bool expand_choices(std::string_view regex, std::vector<std::string>& into) {
  const std::size_t close = regex.find(')');
  const std::size_t open = regex.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) {
    for (const std::string_view each : split(regex, '|')) into.emplace_back(each);
    return into.size() <= max_column_patterns;
  }
  std::string_view choices = regex.substr(open + 1, close - open - 1);
  if (choices.starts_with("?:")) choices.remove_prefix(2);
  const std::string_view before = regex.substr(0, open);
  const std::string_view after = regex.substr(close + 1);
  if (choices.starts_with('?') || choices.ends_with('\\') || before.ends_with('\\') ||
      after.find_first_of("?*+{") == 0) {
    return false;
  }
  return std::ranges::all_of(split(choices, '|'), [&](std::string_view each) {
    return expand_choices(fmt::format("{}{}{}", before, each, after), into);
  });
}

}  // namespace

std::optional<std::vector<NamePattern>> patterns_of(std::string_view regex) {
  if (regex.starts_with('^')) regex.remove_prefix(1);
  if (regex.ends_with('$')) regex.remove_suffix(1);
  std::vector<std::vector<std::string>> parts{{""}};
  const auto take = [&](std::string_view token) {
    const bool is_next = regex.starts_with(token);
    if (is_next) regex.remove_prefix(token.size());
    return is_next;
  };
  while (!regex.empty()) {
    if (take("(.*)") || take(".*") || take(".+")) {
      parts.back().emplace_back();
    } else if (take("\\.") || take("[.]") || take(".")) {
      parts.push_back({""});
    } else if (std::string_view{"\\^$|?*+()[]{}"}.find(regex.front()) != std::string_view::npos) {
      return std::nullopt;
    } else {
      parts.back().back() += regex.front();
      regex.remove_prefix(1);
    }
  }
  return std::vector<NamePattern>{parts.begin(), parts.end()};
}

std::optional<std::vector<ColumnPattern>> column_patterns_of(
    const std::vector<std::string>& expressions) {
  std::vector<std::string> plain;
  for (const std::string& each : expressions) {
    if (each.size() > max_expression_bytes || std::ranges::count(each, '(') > max_choices ||
        !expand_choices(each, plain)) {
      return std::nullopt;
    }
  }
  std::vector<ColumnPattern> columns;
  for (const std::string& each : plain) {
    auto parts = patterns_of(each);
    if (parts && parts->size() == 2 && (each.starts_with(".*") || each.starts_with("^.*")))
      parts->insert(parts->begin(), NamePattern::anything());
    if (!parts || parts->size() != 3) return std::nullopt;
    columns.push_back({{parts->at(0), parts->at(1)}, parts->at(2)});
  }
  return columns;
}

}  // namespace tailrace::java
