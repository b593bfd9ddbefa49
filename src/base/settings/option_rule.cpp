#include "base/settings/option_rule.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {

Setting option_setting(const OptionList::value_type& option) {
  const auto& [name, value] = option;
  return {
      name, value,
      fmt::format("{} is not a value of the option {}", quoted_excerpt(value.value_or("")), name)};
}

void require_no_value(const Setting& option) {
  if (!option.value) return;
  throw UsageError{fmt::format("the option {} takes no value", option.name),
                   Fix{"write its name alone to turn it on, and leave it out to keep it off"}};
}

void refuse_any(const OptionList& given, std::string_view names, std::string_view setting) {
  for (const std::string_view name : split(names, ' ')) {
    if (!given.contains(name)) continue;
    throw UsageError{fmt::format("the option {} cannot be used with {}", name, setting),
                     Fix{"leave out one of the two"}};
  }
}

std::size_t read_choice(const Setting& option, std::span<const std::string_view> words,
                        std::string_view lacking) try {
  return option.choice(words);
} catch (const UsageError& error) {
  if (!option.value) throw;
  const std::string word = lower_case(trim(*option.value));
  const bool is_lacking = !word.empty() && std::ranges::count(split(lacking, ' '), word) != 0;
  throw UsageError{
      is_lacking ? fmt::format("{} = '{}' is a CockroachDB feature that tailrace does not support",
                               option.name, word)
                 : error.what(),
      Fix{fmt::format("choose one of {}", fmt::join(words, ", "))}};
}

}  // namespace tailrace
