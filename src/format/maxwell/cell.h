#pragma once

#include <string>

#include "base/bytes.h"
#include "change/text/column_text.h"
#include "change/value.h"
#include "format/maxwell/maxwell_config.h"

namespace tailrace::maxwell {

// One column's values as Maxwell shows them. `column` outlives it. Calls throw DecodeError.
class Cell {
 public:
  Cell(const TableSchema& table, const Column& column, const Config& config);

  [[nodiscard]] bool is_null(const Value& value) const;
  void append_json(Buffer& out, const Value& value);
  // Java's toString of a value that is not null, which partitions are hashed from.
  [[nodiscard]] std::string text(const Value& value);

 private:
  [[nodiscard]] std::vector<std::string> members_of(std::uint64_t set) const;

  const TableSchema& table_;
  const Column& column_;
  bool nulls_zero_dates_;
  ColumnText text_;
};

// A stored geometry as JTS spells well-known text: `POINT (1 2)`. Throws DecodeError.
[[nodiscard]] std::string wkt_of(Bytes stored);

}  // namespace tailrace::maxwell
