#include "feed/option_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "format/java/java_text.h"

namespace tailrace {
namespace {

[[noreturn]] void reject(const TypedOption& option, std::string fix) {
  throw UsageError{
      fmt::format("{} is not a value of the option {}", quoted_excerpt(*option.value), option.name),
      Fix{std::move(fix)}};
}

auto parse_value(const TypedOption& option, std::string_view example, auto parse) {
  const std::string& value = require_value(option, example);
  try {
    return parse(value);
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("option {}: {}", option.name, error.what()), error.fix()};
  }
}

std::string place_text(Earliest /*place*/) { return "earliest"; }
std::string place_text(Now /*place*/) { return "now"; }
std::string place_text(WallTime time) { return to_text(time); }
std::string place_text(const Position& position) { return position.text(); }
std::string place_text(StartingWith place) { return "with " + to_text(place.number); }
std::string place_text(const Around& around) { return "around " + around.place.text(); }
std::string place_text(FromNow place) {
  const std::string rounded = to_text(-place.offset);
  if (parse_duration(rounded) == -place.offset) return "-" + rounded;
  return fmt::format("{}ns", place.offset.count());
}

}  // namespace

void require_no_value(const TypedOption& option) {
  if (!option.value) return;
  throw UsageError{fmt::format("the option {} takes no value", option.name),
                   Fix{"write its name alone to turn it on, and leave it out to keep it off"}};
}

const std::string& require_value(const TypedOption& option, std::string_view example) {
  if (option.value) return *option.value;
  throw UsageError{fmt::format("the option {} needs a value", option.name),
                   Fix{fmt::format("write it as in {} = '{}'", option.name, example)}};
}

std::size_t read_choice(const TypedOption& option, const Choices& choices) {
  const std::string word = lower_case(trim(require_value(option, choices.words.back())));
  const auto found = std::ranges::find(choices.words, word);
  if (found != choices.words.end()) return found - choices.words.begin();

  const std::string fix = fmt::format("choose one of {}", fmt::join(choices.words, ", "));
  if (std::ranges::count(choices.lacking, word) == 0) reject(option, fix);
  throw UsageError{fmt::format("{} = '{}' is a CockroachDB feature that tailrace does not support",
                               option.name, word),
                   Fix{fix}};
}

Duration read_duration(const TypedOption& option) {
  const auto duration = parse_duration(require_value(option, "10s"));
  if (!duration || *duration < Duration::zero()) {
    reject(option, "give a duration of zero or more in h, m, s or ms, as in '500ms' or '1m30s'");
  }
  return *duration;
}

std::uint64_t read_count(const TypedOption& option, std::uint64_t highest) {
  const auto count = parse_number<std::uint64_t>(trim(require_value(option, "4"))).value_or(0);
  if (count < 1 || count > highest) {
    reject(option, fmt::format("give a whole number from 1 to {}", highest));
  }
  return count;
}

Place read_place(const TypedOption& option) {
  return parse_value(option, "2024-01-02T15:04:05Z", parse_place);
}

std::vector<TablePattern> read_tables(const TypedOption& option) {
  return parse_value(option, "shop.audit_*, shop.sessions", parse_excluded_tables);
}

std::vector<ColumnPattern> read_columns(const TypedOption& option) {
  return parse_value(option, "shop.users.password, *_token", parse_excluded_columns);
}

std::string spelling(const Place& place) {
  return std::visit([](const auto& value) { return place_text(value); }, place);
}

std::string spelling(const Properties& settings) {
  std::vector<std::string> members;
  for (const auto& [name, value] : settings) {
    members.push_back(java::quoted(name) + ": " + java::quoted(value));
  }
  return "{" + join(members, ", ") + "}";
}

std::string spelling(const std::vector<TablePattern>& tables) {
  std::set<std::string> sorted;
  for (const TablePattern& table : tables)
    sorted.insert(table.text() + (table.must_match ? "" : "?"));
  return fmt::to_string(fmt::join(sorted, ", "));
}

std::string spelling(const std::vector<ColumnPattern>& columns) {
  std::set<std::string> sorted;
  for (const auto& [table, column, must_match] : columns) {
    sorted.insert(table.text() + "." + lower_case(column.text()) + (must_match ? "" : "?"));
  }
  return fmt::to_string(fmt::join(sorted, ", "));
}

}  // namespace tailrace
