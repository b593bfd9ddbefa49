#include "format/java/java_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/regex.hpp>
#include <map>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::java {
namespace {

// Matching goes by characters. `starts` has where each begins in `utf8`, and then its end.
std::wstring code_points_of(std::string_view utf8, std::vector<std::size_t>* starts = nullptr) {
  std::wstring wide;
  for (std::string_view rest = utf8;; wide += static_cast<wchar_t>(take_code_point(rest))) {
    if (starts != nullptr) starts->push_back(utf8.size() - rest.size());
    if (rest.empty()) return wide;
  }
}

// Boost reads Perl's syntax, of which Java's is nearly a part. This spells the differences out, and
// stops at what Java lacks or means otherwise.
class PerlSpelling {
 public:
  explicit PerlSpelling(std::string_view java) : rest_{java} {}

  bool read() {
    while (!rest_.empty()) {
      if (!(rest_.front() == '\\' ? read_escape() : in_class_ ? read_in_class() : read_plain()))
        return false;
    }
    return true;
  }

  std::string text;
  std::map<std::string, std::size_t, std::less<>> group_numbers;

 private:
  bool copy(std::size_t bytes) {
    text += rest_.substr(0, bytes);
    rest_.remove_prefix(std::min(bytes, rest_.size()));
    return true;
  }

  bool copy_any_of(std::string_view words) {
    return std::ranges::any_of(split(words, ' '), [&](std::string_view word) {
      return rest_.starts_with(word) && copy(word.size());
    });
  }

  void add_literal(std::uint32_t code) { text += fmt::format(R"(\x{{{:x}}})", code); }

  bool read_escape() {
    if (copy_any_of(R"(\d \D \s \S \w \W \t \n \r \f)")) return true;
    if (!in_class_ && copy_any_of(R"(\b \B \A \z)")) return true;
    if (rest_.size() == 1) return false;
    const char kind = rest_[1];
    rest_.remove_prefix(is_alphanumeric(kind) ? 2 : 1);
    if (!is_alphanumeric(kind)) {
      add_literal(take_code_point(rest_));
    } else if (kind == 'Q') {
      const std::size_t end = std::min(rest_.find(R"(\E)"), rest_.size());
      for (const wchar_t code : code_points_of(rest_.substr(0, end))) add_literal(code);
      rest_.remove_prefix(std::min(end + 2, rest_.size()));
    } else {
      const std::size_t digits = kind == 'u' ? 4 : 2;
      const auto code = parse_number<std::uint32_t>(rest_.substr(0, digits), 16);
      const bool is_surrogate = code >= 0xd800U && code <= 0xdfffU;
      if ((kind != 'u' && kind != 'x') || !code || is_surrogate || rest_.size() < digits)
        return false;
      add_literal(*code);
      rest_.remove_prefix(digits);
    }
    return true;
  }

  bool read_in_class() {
    in_class_ = rest_.front() != ']';
    return rest_.front() != '[' && !rest_.starts_with("&&") && copy(1);
  }

  bool read_plain() {
    if (rest_.front() == '(') return read_group();
    in_class_ = copy_any_of("[^] [] [");
    if (in_class_) return true;
    if (rest_.front() != '{') return copy(1);
    // Perl takes any other brace for itself, also that of a ${placeholder}.
    const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
    return end != std::string_view::npos && rest_[end] == '}' && is_digit(rest_[1]) &&
           copy(end + 1);
  }

  bool read_group() {
    if (copy_any_of("(?: (?= (?! (?<= (?<! (?> (?i) (?i: (?-i) (?-i:")) return true;
    const Cut name = cut(rest_, '>');
    const bool is_named = rest_.starts_with("(?<") && name.after;
    if (!is_named && (rest_.starts_with("(?") || rest_.starts_with("(*"))) return false;
    ++groups_;
    text += '(';
    rest_ = is_named ? *name.after : rest_.substr(1);
    if (rest_.find_first_of("?*") == 0) return false;
    return !is_named || group_numbers.emplace(name.before.substr(3), groups_).second;
  }

  std::string_view rest_;
  std::size_t groups_ = 0;
  bool in_class_ = false;
};

}  // namespace

struct Pattern::Compiled {
  std::string setting;
  std::map<std::string, std::size_t, std::less<>> group_numbers;
  boost::wregex expression;

  // Boost bounds a search's steps and memory.
  bool guarded(auto search) const {
    try {
      return search();
    } catch (const std::runtime_error&) {
      throw Error{fmt::format("{} takes too long to match", setting),
                  Fix{"write it without a repeat inside a repeat"}};
    }
  }
};

Pattern::Pattern(std::string_view text, std::string_view setting, bool ignores_case) {
  using Flags = boost::wregex;
  Compiled made;
  made.setting = setting;
  PerlSpelling perl{text};
  if (text.size() <= max_expression_bytes && perl.read()) {
    made.expression.assign(code_points_of(perl.text), Flags::perl | Flags::no_mod_m |
                                                          Flags::no_mod_s | Flags::no_except |
                                                          (ignores_case ? Flags::icase : 0));
  }
  if (made.expression.empty()) {
    throw UsageError{made.setting + " is not a regular expression that we can read",
                     Fix{fmt::format(R"(write it like 'orders|test-.*', in at most {} bytes, and )"
                                     R"(without \p, back references or a class inside a class)",
                                     max_expression_bytes)}};
  }
  made.group_numbers = std::move(perl.group_numbers);
  compiled_ = std::make_shared<const Compiled>(std::move(made));
}

bool Pattern::matches(std::string_view text) const {
  const std::wstring wide = code_points_of(text);
  return compiled_->guarded([&] { return boost::regex_match(wide, compiled_->expression); });
}

bool Pattern::is_found_in(std::string_view text) const {
  const std::wstring wide = code_points_of(text);
  return compiled_->guarded([&] { return boost::regex_search(wide, compiled_->expression); });
}

std::vector<std::string> take_expressions(Settings& settings, std::string_view name) {
  const std::string text = settings.take_text(name).value_or("");
  std::vector<std::string> all{""};
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      all.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size() && text[++i] != ',') all.back() += '\\';
    all.back() += text[i];
  }
  for (std::string& each : all) each = std::string{trim(each)};
  std::erase(all, "");
  return all;
}

NameList::NameList(const std::vector<std::string>& expressions, std::string_view setting) {
  for (const std::string& each : expressions) patterns_.emplace_back(each, setting, true);
}

bool NameList::has(std::string_view name) const {
  return std::ranges::any_of(patterns_, [&](const Pattern& each) { return each.matches(name); });
}

Rewrite::Rewrite(std::string_view expression, std::string_view replacement,
                 std::string_view setting)
    : pattern_{expression, setting} {
  const auto& numbers = pattern_.compiled_->group_numbers;
  const std::size_t groups = pattern_.compiled_->expression.mark_count();
  const auto take_group = [&]() -> std::size_t {
    if (const Cut name = cut(replacement, '}'); replacement.starts_with('{') && name.after) {
      const auto found = numbers.find(name.before.substr(1));
      replacement = *name.after;
      return found != numbers.end() ? found->second : SIZE_MAX;
    }
    // A further digit belongs to the number only if there is such a group.
    std::optional<std::size_t> number;
    while (!replacement.empty() && is_digit(replacement.front())) {
      const std::size_t longer = number.value_or(0) * 10 + (replacement.front() - '0');
      if (number && longer > groups) break;
      number = longer;
      replacement.remove_prefix(1);
    }
    return number.value_or(SIZE_MAX);
  };
  while (!replacement.empty()) {
    const bool is_escaped = replacement.size() > 1 && replacement.front() == '\\';
    const char next = replacement[is_escaped ? 1 : 0];
    replacement.remove_prefix(is_escaped ? 2 : 1);
    if (next != '$' || is_escaped) {
      pieces_.back().text += next;
    } else if (const std::size_t group = take_group(); group <= groups) {
      pieces_.back().group = group;
      pieces_.emplace_back();
    } else {
      throw UsageError{fmt::format("the replacement for {} names a group that it lacks", setting),
                       Fix{"write $1 for the first pair of parentheses, and \\$ for a dollar"}};
    }
  }
}

std::optional<std::string> Rewrite::apply(std::string_view text) const {
  if (!pattern_.matches(text)) return std::nullopt;
  std::vector<std::size_t> starts;
  const std::wstring wide = code_points_of(text, &starts);
  const Pattern::Compiled& compiled = *pattern_.compiled_;
  boost::wsmatch found;
  // The first match may be shorter than the whole.
  if (!compiled.guarded([&] { return boost::regex_search(wide, found, compiled.expression); }))
    return std::nullopt;
  const auto bytes_of = [&](const boost::wssub_match& part) {
    if (!part.matched) return std::string_view{};
    const std::size_t start = starts.at(part.first - wide.begin());
    return text.substr(start, starts.at(part.second - wide.begin()) - start);
  };
  std::string out{bytes_of(found.prefix())};
  for (const Piece& piece : pieces_) {
    out += piece.text;
    if (piece.group) out += bytes_of(found[static_cast<int>(*piece.group)]);
  }
  return out.append(bytes_of(found.suffix()));
}

}  // namespace tailrace::java
