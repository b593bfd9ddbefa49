#include "sql/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <compare>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::sql {
namespace {

// In this order AND is the lesser of two, and OR the greater.
enum class Truth { no, unknown, yes };

Truth truth(bool holds) { return holds ? Truth::yes : Truth::no; }
Truth opposite(Truth value) { return value == Truth::unknown ? value : truth(value == Truth::no); }

std::size_t column_index(const Result& result, const std::string& name) {
  const auto found = std::ranges::find(result.columns, name);
  if (found != result.columns.end()) return found - result.columns.begin();
  const auto meant = nearest(name, result.columns);
  throw UsageError{"there is no column " + quoted_excerpt(name),
                   Fix{meant ? fmt::format("did you mean {}?", *meant)
                             : "the columns are " + join(result.columns, ", ")}};
}

// Backs up only to the last `%`, so the time is at most the product of the lengths.
bool is_like(std::string_view text, std::string_view pattern) {
  std::optional<std::string_view> retry_pattern;
  std::string_view retry_text;
  const auto drop_character = [](std::string_view& from) {
    do from.remove_prefix(1);
    while (!from.empty() && (from.front() & 0xc0) == 0x80);
  };
  while (!text.empty()) {
    const std::size_t escape = pattern.size() > 1 && pattern.front() == '\\' ? 1 : 0;
    if (pattern.starts_with('%')) {
      retry_pattern = pattern = pattern.substr(1);
      retry_text = text;
    } else if (pattern.starts_with('_')) {
      pattern.remove_prefix(1);
      drop_character(text);
    } else if (pattern.substr(escape).starts_with(text.front())) {
      pattern.remove_prefix(escape + 1);
      text.remove_prefix(1);
    } else if (retry_pattern) {
      drop_character(retry_text);
      text = retry_text;
      pattern = *retry_pattern;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%') == std::string_view::npos;
}

// Compares as numbers if either side is a number. A long double holds every job id and every count
// of nanoseconds.
std::partial_ordering compare(const Cell& cell, const std::string& value, bool is_number,
                              const std::string& column) {
  const std::string text = cell_text(cell);
  if (std::holds_alternative<std::string>(cell) && !is_number) return text <=> value;
  const auto left = parse_number<long double>(text);
  const auto right = parse_number<long double>(value);
  if (left && right) return *left <=> *right;
  throw UsageError{fmt::format("the column {} holds {}, and is compared with {}", column,
                               left ? "numbers" : "text", left ? "text" : "a number"),
                   Fix{left ? "compare it with a number" : "put single quotes around the value"}};
}

Truth test_value(const Predicate& predicate, const Cell& cell, const Predicate::Constant& value) {
  using enum Predicate::Test;
  if (std::holds_alternative<std::monostate>(cell) || !value.text) return Truth::unknown;
  const Predicate::Test test = predicate.test;
  if (test == like) return truth(is_like(cell_text(cell), *value.text));
  if (test == ilike) return truth(is_like(lower_case(cell_text(cell)), lower_case(*value.text)));
  const auto order = compare(cell, *value.text, value.is_number, predicate.column);
  if (std::is_lt(order)) return truth(test == less || test == at_most);
  if (std::is_gt(order)) return truth(test == greater || test == at_least);
  return truth(std::is_eq(order) && test != less && test != greater);
}

Truth test_cell(const Predicate& predicate, const Cell& cell) {
  Truth any = truth(predicate.test == Predicate::Test::is_null &&
                    std::holds_alternative<std::monostate>(cell));
  for (const auto& value : predicate.values)
    any = std::max(any, test_value(predicate, cell, value));
  return predicate.negated ? opposite(any) : any;
}

bool passes(const Query& query, const Result& shown, const Cells& row) {
  std::vector<Truth> stack{Truth::yes};
  for (const auto& step : query.where) {
    const Truth top = stack.back();
    if (const auto* predicate = std::get_if<Predicate>(&step)) {
      stack.push_back(test_cell(*predicate, row.at(column_index(shown, predicate->column))));
    } else if (std::get<Connective>(step) == Connective::opposite) {
      stack.back() = opposite(top);
    } else {
      stack.pop_back();
      const bool both = std::get<Connective>(step) == Connective::both;
      stack.back() = both ? std::min(stack.back(), top) : std::max(stack.back(), top);
    }
  }
  return stack.back() == Truth::yes;
}

void filter(const Query& query, Result& result) {
  // A misspelt column is an error even when there are no rows.
  static_cast<void>(passes(query, result, Cells(result.columns.size())));
  std::erase_if(result.rows, [&](const Cells& row) { return !passes(query, result, row); });
}

// NULL is the least, as in MySQL and CockroachDB.
void sort(const Query& query, Result& result) {
  for (auto key = query.order.rbegin(); key != query.order.rend(); ++key) {
    const std::size_t index = column_index(result, key->column);
    std::stable_sort(result.rows.begin(), result.rows.end(), [&](const Cells& a, const Cells& b) {
      return key->descending ? b.at(index) < a.at(index) : a.at(index) < b.at(index);
    });
  }
}

void project(const Query& query, Result& result) {
  if (query.counts) {
    result.columns = {"count"};
    result.rows = {Cells{static_cast<std::int64_t>(result.rows.size())}};
  }
  if (query.columns.empty()) return;
  std::vector<Cells> rows(result.rows.size());
  for (const std::string& column : query.columns) {
    const std::size_t index = column_index(result, column);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(result.rows[i].at(index));
  }
  result.columns = query.columns;
  result.rows = std::move(rows);
}

}  // namespace

Result Query::operator()(Result shown) const {
  filter(*this, shown);
  sort(*this, shown);
  project(*this, shown);
  if (limit && *limit < shown.rows.size()) shown.rows.resize(*limit);
  shown.tag = fmt::format("SELECT {}", shown.rows.size());
  return shown;
}

}  // namespace tailrace::sql
