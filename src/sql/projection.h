#pragma once

#include <cstddef>
#include <vector>

#include "change/change.h"
#include "change/table_filter.h"

namespace tailrace {

// The indexes of the columns that `filter` keeps. Throws Error if it excludes part of the key.
[[nodiscard]] std::vector<std::size_t> kept_columns(const TableSchema& schema,
                                                    const TableFilter& filter);

// The one stage that takes excluded columns out of rows. Formats and sinks come after it, and never
// learn of them. A source may skip reading such a column, and give NULL.
class Projection {
 public:
  // Throws as `kept_columns` does.
  Projection(SchemaPtr schema, const TableFilter& filter);

  [[nodiscard]] const SchemaPtr& schema() const { return projected_.schema; }

  // `row` has the columns of the schema given above. The result is valid as long as `row` is, and
  // until the next call.
  [[nodiscard]] const Change& apply(const Change& row) {
    return row.schema == projected_.schema ? row : project(row);
  }

 private:
  const Change& project(const Change& row);

  std::vector<std::size_t> kept_;
  Change projected_;
  std::vector<Value> values_;
};

}  // namespace tailrace
