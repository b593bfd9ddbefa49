#pragma once

#include "change/text/column_text.h"
#include "format/message.h"
#include "format/parquet/record.h"

namespace tailrace::parquet {

// A changefeed's files spell dates and times as CockroachDB does. Iceberg has types for them, and
// none for unsigned numbers or JSON.
enum class Typing { changefeed, iceberg };

// Turns the values of one column into cells.
class CellWriter {
 public:
  CellWriter(const TableSchema& table, std::size_t index, Typing typing, OnInvalidValue on_invalid);

  // Optional, and without ids.
  [[nodiscard]] const Field& field() const { return field_; }

  // Throws RowRefused for a value that the field cannot hold, and DecodeError.
  void append(Buffer& out, const Value& value);

 private:
  Field field_;
};

}  // namespace tailrace::parquet
