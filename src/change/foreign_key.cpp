#include "change/foreign_key.h"

#include <algorithm>

#include "base/text/text.h"

namespace tailrace {
namespace {

bool are_same_names(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::equal(a, b, equal_ignoring_case);
}

}  // namespace

bool ForeignKey::acts_like(const ForeignKey& other) const {
  return parent == other.parent && are_same_names(columns, other.columns) &&
         on_delete == other.on_delete && on_update == other.on_update &&
         (parent_columns.empty() || other.parent_columns.empty() ||
          are_same_names(parent_columns, other.parent_columns));
}

}  // namespace tailrace
