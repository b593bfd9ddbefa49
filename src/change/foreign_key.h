#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "change/table_schema.h"

namespace tailrace {

struct ForeignKey {
  enum class Rule : std::uint8_t { none, cascade, set_null };

  std::string name;  // Empty where DDL has left it to the server.
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;  // Empty for the parent's primary key.
  Rule on_delete = Rule::none;
  Rule on_update = Rule::none;
  bool is_inline = false;  // Written in its column's definition, which MySQL 8 ignores.

  // Whether its rules change its table's rows, and do not only restrict.
  [[nodiscard]] bool acts() const { return on_delete != Rule::none || on_update != Rule::none; }
  // The same link with the same rules, under any name.
  [[nodiscard]] bool acts_like(const ForeignKey& other) const;

  friend bool operator==(const ForeignKey&, const ForeignKey&) = default;
};

}  // namespace tailrace
