#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/result.h"

namespace tailrace::sql {

// One column against constants.
struct Predicate {
  enum class Test { in, less, at_most, greater, at_least, like, ilike, is_null };
  struct Constant {
    std::optional<std::string> text;  // Nothing for NULL.
    bool is_number = false;
  };

  std::string column;
  Test test = Test::in;  // `=` is IN with one value.
  std::vector<Constant> values;
  bool negated = false;
};

enum class Connective { both, either, opposite };

// A SELECT over another statement's result.
struct Query {
  struct SortKey {
    std::string column;
    bool descending = false;
  };

  std::vector<std::string> columns;  // None for `*`.
  bool counts = false;
  // In postfix order, so that no length of AND or OR needs recursion.
  std::vector<std::variant<Predicate, Connective>> where;
  std::vector<SortKey> order;
  std::optional<std::uint64_t> limit;

  // Throws UsageError for an unknown column, or for text that is compared with a number.
  Result operator()(Result shown) const;
};

}  // namespace tailrace::sql
