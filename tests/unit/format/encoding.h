#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "format/message.h"

namespace tailrace {

inline const Stamp test_stamp{{WallTime{std::chrono::nanoseconds{1701102296662969433}}, 7},
                              "binlog.000042:1234"};

inline SchemaPtr table_of(std::vector<Column> columns, std::vector<std::size_t> key = {}) {
  return std::make_shared<TableSchema>(
      TableSchema{{"shop", "t"}, std::move(columns), std::move(key)});
}

// An insert, an update or a removal, by which images are given.
inline std::string encode(const SchemaPtr& schema, const MessageShape& shape,
                          const std::vector<Value>& before, const std::vector<Value>& after) {
  using enum Change::Kind;
  const Change::Kind with_before = after.empty() ? remove : update;
  const Change change{before.empty() ? insert : with_before, schema, before, after};
  Buffer out;
  make_row_encoder(schema, "t", shape)->append_value(out, change, test_stamp);
  return std::string{out.view()};
}

}  // namespace tailrace
