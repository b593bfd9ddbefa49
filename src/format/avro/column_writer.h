#pragma once

#include <string>

#include "change/text/column_text.h"
#include "format/message.h"

namespace tailrace::avro {

// Writes one column's values as the union that `type` gives. The table and the column must outlive
// it.
class ColumnWriter {
 public:
  ColumnWriter(const TableSchema& table, std::size_t index, OnInvalidValue on_invalid);

  [[nodiscard]] std::string type() const;
  // Throws RowRefused, which names the column, for a value that Avro cannot hold.
  void append(Buffer& out, const Value& value);

 private:
  void append_civil(Buffer& out, CivilTime time) const;
  void append_decimal(Buffer& out, Bytes digits) const;
  void append_text(Buffer& out, Bytes utf8) const;
  void append_uncommon(Buffer& out, const Value& value);
  void append_invalid(Buffer& out, std::string_view what) const;

  ColumnType type_;
  bool is_utf8_;
  bool is_wide_;  // An integer that may not fit a `long`.
  bool is_key_;
  OnInvalidValue on_invalid_;
  ColumnText text_;
  const TableName& table_;
  const Column& column_;
};

}  // namespace tailrace::avro
