#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feed/option_table.h"

// The kinds of value that options take. Each reader throws UsageError, naming the option.
namespace tailrace {

// The words that stand for an enumeration's values, in their order.
struct Choices {
  std::span<const std::string_view> words;
  std::span<const std::string_view> lacking = {};  // CockroachDB's other words.
};

void require_no_value(const TypedOption& option);
[[nodiscard]] const std::string& require_value(const TypedOption& option, std::string_view example);

[[nodiscard]] std::size_t read_choice(const TypedOption& option, const Choices& choices);
// Zero or more.
[[nodiscard]] Duration read_duration(const TypedOption& option);
// From 1 to `highest`.
[[nodiscard]] std::uint64_t read_count(const TypedOption& option, std::uint64_t highest);
[[nodiscard]] Place read_place(const TypedOption& option);
[[nodiscard]] std::vector<TablePattern> read_tables(const TypedOption& option);
[[nodiscard]] std::vector<ColumnPattern> read_columns(const TypedOption& option);

// One text for all spellings of a value, which reads back as that value.
[[nodiscard]] std::string spelling(const Place& place);
[[nodiscard]] std::string spelling(const Properties& settings);
[[nodiscard]] std::string spelling(const std::vector<TablePattern>& tables);
[[nodiscard]] std::string spelling(const std::vector<ColumnPattern>& columns);

}  // namespace tailrace
