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

  // False for a versioned table's history. A current row ends at the greatest TIMESTAMP, which
  // MariaDB 11.5 moved from 2038 to 2106.
  [[nodiscard]] bool is_current(Row slots) const {
    return !row_end_slot ||
           slots[*row_end_slot] == Value::of_civil({999'999, 7, 14, 3, 19, 1, 2038}) ||
           slots[*row_end_slot] == Value::of_civil({999'999, 15, 28, 6, 7, 2, 2106});
  }
};

// Whether it has the two columns that system versioning needs.
[[nodiscard]] bool may_be_versioned(const TableMap& map);

// `definitions` may be null. `place` is where the rows were logged. Throws DecodeError where the
// columns cannot be known, and warns where some can only go out as logged.
[[nodiscard]] TableLayout lay_out(const TableMap& map, Definitions* definitions,
                                  const FileOffset& place, const TableFilter& filter);

// How to have the server log column names.
[[nodiscard]] Fix full_metadata_fix();

}  // namespace tailrace::binlog
