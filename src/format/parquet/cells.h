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
  void append_integer(Buffer& out, const Value& value) const;
  void append_decimal(Buffer& out, Bytes digits) const;
  void append_civil(Buffer& out, CivilTime time) const;
  void append_document(Buffer& out, const Value& value);
  void append_text(Buffer& out, Bytes utf8) const;
  void append_uncommon(Buffer& out, const Value& value);
  void append_invalid(Buffer& out, std::string_view what) const;

  Field field_;
  TableName table_;
  Column column_;
  ColumnText text_;
  bool is_utf8_;
  bool is_key_;
  Typing typing_;
  OnInvalidValue on_invalid_;
  Buffer scratch_;
};

}  // namespace tailrace::parquet
