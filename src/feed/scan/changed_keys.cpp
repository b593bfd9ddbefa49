#include "feed/scan/changed_keys.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"

namespace tailrace {

void append_stored(std::string& out, const Value& value) {
  const auto word = std::bit_cast<std::array<char, 8>>(
      value.has_bytes() ? std::uint64_t{value.as_bytes().size()} : value.as_uint());
  out.append(word.data(), word.size());
  if (value.has_bytes()) out.append(value.as_bytes());
}

const std::string& ChangedKeys::spell(const TableSchema& schema, Row row) {
  spelled_.clear();
  for (const std::size_t column : schema.key) append_stored(spelled_, row[column]);
  return spelled_;
}

void ChangedKeys::add(const SchemaPtr& schema, Row row) {
  if (schema_ != schema) schema_ = schema;
  if (keys_.insert(spell(*schema, row)).second) bytes_ += spelled_.size() + bytes_per_set_entry;
}

void ChangedKeys::require_key_of(const TableSchema& schema) const {
  const auto same_column = [&](std::size_t logged, std::size_t selected) {
    const Column& a = schema_->columns[logged];
    const Column& b = schema.columns[selected];
    return a.name == b.name && a.type == b.type;
  };
  if (!schema_ || std::ranges::equal(schema_->key, schema.key, same_column)) return;
  throw Error{"its key in the log is not the one that it has now",
              Fix{"alter tables only with logging on"}};
}

bool ChangedKeys::contains(const TableSchema& schema, Row row) {
  return keys_.contains(spell(schema, row));
}

}  // namespace tailrace
