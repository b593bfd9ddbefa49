#include "format/java/java_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::java {
namespace {

constexpr std::size_t max_expression_bytes = 10'000;
constexpr std::size_t max_column_patterns = 10'000;

using GroupNumbers = std::map<std::string, std::size_t, std::less<>>;

// ECMAScript's groups have only numbers.
std::string without_group_names(std::string_view text, GroupNumbers& numbers) {
  std::string plain;
  std::size_t groups = 0;
  bool in_class = false;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, text.front() == '\\' ? 2 : 1);
    text.remove_prefix(token.size());
    plain += token;
    if (token == "[" || token == "]") in_class = token == "[";
    if (token != "(" || in_class) continue;
    const Cut name = cut(text, '>');
    if (text.starts_with("?<") && name.after && is_alphanumeric(text[2])) {
      numbers.emplace(name.before.substr(2), ++groups);
      text = *name.after;
    } else if (!text.starts_with('?')) {
      ++groups;
    }
  }
  return plain;
}

// Appends to `into` each text that the first choice in `regex`, and then the others, can make.
bool expand_choices(const std::string& regex, std::vector<std::string>& into) {
  static const std::regex choice{R"(\((?:\?:)?([^()\\]*)\)(?![?*+{]))"};
  std::smatch found;
  if (!std::regex_search(regex, found, choice)) {
    for (const std::string_view each : split(regex, '|')) into.emplace_back(each);
    return into.size() <= max_column_patterns;
  }
  const std::string choices = found.str(1);
  return std::ranges::all_of(split(choices, '|'), [&](std::string_view each) {
    return expand_choices(found.prefix().str().append(each) + found.suffix().str(), into);
  });
}

}  // namespace

std::regex pattern(const std::string& text, std::string_view setting, bool ignores_case) try {
  // These are Java's own, and would be read as plain letters or as repeats of repeats.
  static const std::regex javas_own{R"(\\[AEGHPQRVXZahekpz]|&&|[^\\][*+?}]\+)"};
  if (text.size() > max_expression_bytes || std::regex_search(text, javas_own)) {
    throw std::regex_error{std::regex_constants::error_escape};
  }
  GroupNumbers unused;
  return std::regex{
      without_group_names(text, unused),
      ignores_case ? std::regex::ECMAScript | std::regex::icase : std::regex::ECMAScript};
} catch (const std::regex_error&) {
  throw UsageError{std::string{setting} + " is not a regular expression that we can read",
                   Fix{"write it like 'orders|test-.*', without what only Java has"}};
}

NameList::NameList(const std::vector<std::string>& expressions, std::string_view setting) {
  for (const std::string& each : expressions) compiled_.push_back(pattern(each, setting, true));
}

bool NameList::has(const std::string& name) const {
  return std::ranges::any_of(compiled_,
                             [&](const std::regex& each) { return std::regex_match(name, each); });
}

Rewrite::Rewrite(const std::string& expression, std::string_view replacement,
                 std::string_view setting)
    : expression_{pattern(expression, setting)} {
  GroupNumbers numbers;
  std::ignore = without_group_names(expression, numbers);
  const std::size_t groups = std::min<std::size_t>(expression_.mark_count(), 99);
  const auto take_group = [&]() -> std::size_t {
    if (const Cut name = cut(replacement, '}'); replacement.starts_with('{') && name.after) {
      const auto found = numbers.find(name.before.substr(1));
      replacement = *name.after;
      return found != numbers.end() ? found->second : SIZE_MAX;
    }
    // A second digit belongs to the number only if there is such a group.
    const auto pair = parse_number<std::size_t>(replacement.substr(0, 2));
    const std::string_view digits = replacement.substr(0, pair && *pair <= groups ? 2 : 1);
    replacement.remove_prefix(digits.size());
    return parse_number<std::size_t>(digits).value_or(SIZE_MAX);
  };
  while (!replacement.empty()) {
    const bool is_escaped = replacement.size() > 1 && replacement.front() == '\\';
    const char next = replacement[is_escaped ? 1 : 0];
    replacement.remove_prefix(is_escaped ? 2 : 1);
    if (next != '$' || is_escaped) {
      format_.append(next == '$' ? 2 : 1, next);
    } else if (const std::size_t group = take_group(); group <= groups) {
      format_ += fmt::format("${:02}", group);
    } else {
      throw UsageError{fmt::format("the replacement for {} names a group that it lacks", setting),
                       Fix{"write $1 for the first pair of parentheses, and \\$ for a dollar"}};
    }
  }
}

std::optional<std::string> Rewrite::apply(const std::string& text) const {
  if (!std::regex_match(text, expression_)) return std::nullopt;
  return std::regex_replace(text, expression_, format_, std::regex_constants::format_first_only);
}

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
    if (each.size() > max_expression_bytes || !expand_choices(each, plain)) return std::nullopt;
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
