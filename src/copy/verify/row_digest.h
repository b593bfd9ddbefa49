#pragma once

#include <span>
#include <string>

#include "change/table_description.h"
#include "connectors/mysql/sink/target_tables.h"

namespace tailrace::migrate {

using mysql::ColumnPair;

// SQL for a number of 64 bits, which differs for rows that differ and is usually equal for equal
// ones. It is the same in any time zone, but for virtual columns; and NULL if the row is longer
// than max_allowed_packet.
struct DigestSql {
  std::string on_source;
  std::string on_target;
};

[[nodiscard]] DigestSql digest_of(const TableDescription& source, const TableDescription& target,
                                  std::span<const ColumnPair> columns);

}  // namespace tailrace::migrate
