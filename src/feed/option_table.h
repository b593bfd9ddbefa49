#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "feed/options.h"

namespace tailrace {

// An option as typed.
struct TypedOption {
  std::string_view name;
  std::optional<std::string> value;
};

// One option that we have. Adding a row to the table is all that a new option needs.
struct OptionRule {
  enum class Scope { everywhere, changefeed };

  std::string_view name;
  Scope scope;
  // Throws UsageError for a bad value.
  void (*read)(const TypedOption&, FeedOptions&);
  // Only for defining options: the one spelling of the setting, which is empty for a flag.
  std::optional<std::string> (*spell)(const FeedOptions&) = nullptr;
  // What `tail` has in its place.
  std::string_view tail_flag = {};
};

[[nodiscard]] std::span<const OptionRule> option_rules();

// The names of CockroachDB's options that have no rule.
[[nodiscard]] std::span<const std::string_view> lacking_options();

}  // namespace tailrace
