#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/settings.h"

// The feed, the formats and each kind of sink read their options into a struct of their own, by a
// table of rules. Reading throws UsageError.
namespace tailrace {

// Options as typed: names in lower case, each with its value if it was given one.
using OptionList = std::map<std::string, std::optional<std::string>, std::less<>>;

struct OptionName {
  // Only the last two are for `tail` too.
  enum class Use { changefeed, secret, everywhere, secret_everywhere };

  std::string_view name;
  Use use = Use::changefeed;
  std::string_view tail_flag = {};  // What `tail` has in its place.
};

template <typename Options>
struct OptionRule {
  OptionName option;
  void (*read)(const Setting&, Options&);
  // Only for an option that decides what a feed delivers: the one spelling of its setting, which
  // is empty for a flag, and nothing if it is off.
  std::optional<std::string> (*spell)(const Options&) = nullptr;
};

[[nodiscard]] Setting option_setting(const OptionList::value_type& option);

template <typename Options, std::size_t size>
void read_options(const OptionRule<Options> (&rules)[size], const OptionList& given,
                  Options& options) {
  for (const OptionRule<Options>& rule : rules) {
    const auto found = given.find(rule.option.name);
    if (found != given.end()) rule.read(option_setting(*found), options);
  }
}

template <typename Options, std::size_t size>
[[nodiscard]] OptionList spell_options(const OptionRule<Options> (&rules)[size],
                                       const Options& options) {
  OptionList spelled;
  for (const OptionRule<Options>& rule : rules) {
    const std::optional<std::string> text = rule.spell ? rule.spell(options) : std::nullopt;
    if (text) spelled.emplace(rule.option.name, text);
  }
  return spelled;
}

// The names in `rules`, after `others`.
template <typename Options, std::size_t size>
[[nodiscard]] std::vector<OptionName> option_names(const OptionRule<Options> (&rules)[size],
                                                   std::vector<OptionName> others = {}) {
  for (const OptionRule<Options>& rule : rules) others.push_back(rule.option);
  return others;
}

void require_no_value(const Setting& option);
// Throws if one of `names`, which has spaces between them, is given beside `setting`.
void refuse_any(const OptionList& given, std::string_view names, std::string_view setting);
// As Setting::choice. `lacking` has CockroachDB's other words, with spaces between them.
[[nodiscard]] std::size_t read_choice(const Setting& option,
                                      std::span<const std::string_view> words,
                                      std::string_view lacking = {});

template <auto member>
void read_flag(const Setting& option, auto& options) {
  require_no_value(option);
  options.*member = true;
}

template <auto member>
std::optional<std::string> spell_flag(const auto& options) {
  return options.*member ? std::optional<std::string>{""} : std::nullopt;
}

// `words` stand for the values of an enumeration, in their order.
template <auto member, const auto& words>
void read_word(const Setting& option, auto& options) {
  using Choice = std::remove_reference_t<decltype(options.*member)>;
  options.*member = static_cast<Choice>(read_choice(option, words));
}

template <auto member, const auto& words>
std::optional<std::string> spell_word(const auto& options) {
  return std::string{words[static_cast<std::size_t>(options.*member)]};
}

}  // namespace tailrace
