#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "change/change.h"
#include "change/position/coordinate.h"
#include "change/table_filter.h"
#include "connectors/mysql/binlog/events/table_map.h"
#include "connectors/mysql/client/versioning.h"

namespace tailrace::mysql::binlog {

// Supplies what a table map leaves out. Calls may throw TransientError.
class Definitions {
 public:
  virtual ~Definitions() = default;

  // The latest definition known, which may be newer than the rows at hand; null if the table is
  // gone or hidden from us. Valid until the next call.
  [[nodiscard]] virtual const TableDefinition* latest(const TableName& table) = 0;

  // The definition in force at `coordinate`. Throws DecodeError if that cannot be established.
  [[nodiscard]] virtual const TableDefinition& at(const TableMap& map,
                                                  const FileCoordinate& coordinate) = 0;

  // Drops a definition that this map refutes.
  virtual void check(const TableMap& map) = 0;

  // The server has loaded the table anew before `coordinate`, as it does after DDL that it was told
  // not to log. Returns a number that changes whenever `at` would answer differently.
  [[nodiscard]] virtual std::uint64_t confirm(const TableName& table,
                                              const FileCoordinate& coordinate) = 0;

  // Tries to settle the doubtful labels in `value`, an ENUM's or SET's. True if it did.
  virtual bool learn_labels(const TableName& table, const std::string& column,
                            std::uint64_t value) = 0;

  // Adds what the last group's DDL did to the notice's table.
  virtual void describe(Notice& ddl) const = 0;
};

// One column of a logged row.
struct LoggedColumn {
  MappedColumn mapped;
  Column column;
  std::set<std::size_t> doubtful_labels;
  // Where its Value goes. Slots past the schema's columns belong to hidden ones.
  std::size_t slot = 0;
  bool is_wanted = true;       // Otherwise the decoder steps over it, unless it is in the key.
  bool is_generated = false;   // On MariaDB, as far as the latest definition tells.
  bool may_be_absent = false;  // From an image, as nobody needs it.
};

// All that is needed to read a table's rows: the map, and what the catalog adds to it.
struct TableLayout {
  SchemaPtr schema;
  std::vector<LoggedColumn> columns;
  std::optional<std::size_t> row_end_slot;  // Of a system-versioned table.
  Flavor flavor = Flavor::mysql;
  bool marks_json = false;  // As TableFilter::keeps_json_types.

  // False for a versioned table's history.
  [[nodiscard]] bool is_current(Row slots) const {
    return !row_end_slot || is_open_end(slots[*row_end_slot]);
  }
};

// Whether the table has the two columns that system versioning needs.
[[nodiscard]] bool may_be_versioned(const TableMap& map);

// `definitions` may be null. `coordinate` is where the rows were logged. Throws DecodeError where
// the columns cannot be known, and warns where some can only go out as logged.
[[nodiscard]] TableLayout lay_out(const TableMap& map, Definitions* definitions,
                                  const FileCoordinate& coordinate, const TableFilter& filter);

// Says which columns MariaDB may leave out of images. `definition` may be null. A reader that
// `computes_generated` columns itself is told where it lacks one, by Value::unlogged.
void mark_dispensable(TableLayout& layout, const TableDefinition* definition,
                      const TableFilter& filter, bool computes_generated);

// How to have the server log column names.
[[nodiscard]] Fix full_metadata_fix();

}  // namespace tailrace::mysql::binlog
