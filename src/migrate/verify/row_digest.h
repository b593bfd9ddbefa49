#pragma once

#include <span>
#include <string>

#include "source/table_description.h"

namespace tailrace::migrate {

// A column's index in a table and in its copy.
struct ColumnPair {
  std::size_t source = 0;
  std::size_t target = 0;
};

// SQL for a number of 64 bits, which differs for rows that differ and is usually equal for equal
// ones. It is the same in any time zone, but for virtual columns; and NULL if the row is longer
// than max_allowed_packet.
struct RowDigest {
  std::string on_source;
  std::string on_target;
};

[[nodiscard]] RowDigest digest_of(const TableDescription& source, const TableDescription& target,
                                  std::span<const ColumnPair> columns);

}  // namespace tailrace::migrate
