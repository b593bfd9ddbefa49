#pragma once

#include <cstddef>
#include <vector>

#include "change/change.h"
#include "change/table_filter.h"
#include "sql/bound_transform.h"

namespace tailrace {

// The indexes of the columns that `filter` keeps. Throws Error if it excludes part of the key.
[[nodiscard]] std::vector<std::size_t> kept_columns(const TableSchema& schema,
                                                    const TableFilter& filter);

// The one stage that takes excluded columns out of rows, masks others, and applies a query and a
// predicate. Formats and sinks come after it, and never learn of what it hides. A source may skip
// reading an excluded column, and give NULL.
class Projection {
 public:
  struct Needs {
    bool before_images = false;  // Else an old row has only its key.
    bool tells_updates = false;  // Else `event_op()` calls inserts and updates `upsert`.
  };

  // For exclusions alone. Throws as `kept_columns` does.
  Projection(SchemaPtr schema, const TableFilter& filter);
  Projection(BoundTransform bound, Needs needs);

  [[nodiscard]] const SchemaPtr& schema() const { return projected_.schema; }

  // `row` has the columns of the schema given above. A result is valid as long as `row` is, and
  // until any Projection's next call.

  // Only for a Projection without conditions.
  [[nodiscard]] const Change& apply(const Change& row) { return *choose(row, {}); }
  // Null if the row is not sent. An update that enters or leaves the conditions becomes an insert
  // or a removal. With conditions, `row` must have its before image. Throws as sql::Eval does.
  [[nodiscard]] const Change* choose(const Change& row, Timestamp time) {
    return row.schema == projected_.schema ? &row : project(row, time);
  }

 private:
  const Change* project(const Change& row, Timestamp time);
  [[nodiscard]] bool judge(const Change& row, const sql::Frame& event);
  [[nodiscard]] bool passes(const sql::Frame& frame) const;
  [[nodiscard]] Row image_of(const sql::Frame& frame, std::size_t room, bool is_whole);

  BoundTransform bound_;
  Needs needs_{.before_images = true};
  bool keeps_columns_ = false;    // All of them, as they are.
  std::vector<bool> is_in_bare_;  // Whether a removal shows that column in any case.
  Change projected_;
  std::vector<Value> values_;
};

}  // namespace tailrace
