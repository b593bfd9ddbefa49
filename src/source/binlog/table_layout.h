#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "change/table_filter.h"
#include "source/binlog/table_definition.h"
#include "source/binlog/table_map.h"

namespace tailrace::binlog {

// One column of a logged row.
struct LoggedColumn {
  MappedColumn mapped;
  Column column;
  std::set<std::size_t> doubtful_labels;
  // Where its Value goes. Slots past the schema's columns belong to hidden ones.
  std::size_t slot = 0;
};

// All that is needed to read a table's rows: the map, and what the catalog adds to it.
struct TableLayout {
  SchemaPtr schema;
  std::vector<LoggedColumn> columns;
  std::optional<std::size_t> row_end_slot;  // Of a system-versioned table.
  Flavor flavor = Flavor::mysql;
};

// `definitions` may be null. `place` is where the rows were logged. Throws DecodeError where the
// columns cannot be known, and warns where some can only go out as logged.
[[nodiscard]] TableLayout lay_out(const TableMap& map, Definitions* definitions,
                                  const FileOffset& place, const TableFilter& filter);

// How to have the server log column names.
[[nodiscard]] Fix full_metadata_fix();

}  // namespace tailrace::binlog
