#pragma once

#include "format/json/value_writer.h"

namespace tailrace::records {

// One column's values as the text of a record's field. The table's name and the column must outlive
// it. Calls throw DecodeError, and take no NULL.
class ValueText {
 public:
  ValueText(const TableName& table, const Column& column)
      : column_{column}, text_{column}, json_{table, column} {}

  // As Avro `bytes`: a binary column's own, and otherwise the text. Valid until `scratch` changes,
  // or the next call.
  [[nodiscard]] Bytes bytes(const Value& value, Buffer& scratch);
  // The same if that is UTF-8, and else `\x` and hex digits.
  [[nodiscard]] Bytes string(const Value& value, Buffer& scratch);
  // In quotes, for a type that is not as in changefeeds.
  void append_json(Buffer& out, const Value& value, Buffer& scratch);

  // Whether a record's JSON for this column is that of a changefeed, which `json` writes faster.
  [[nodiscard]] bool is_as_in_changefeeds() const;
  [[nodiscard]] JsonValueWriter& json() { return json_; }

 private:
  [[nodiscard]] bool is_temporal() const;
  // Needs room for twice `max_temporal_bytes`, and returns the end.
  char* write_temporal(char* out, const Value& value) const;

  const Column& column_;
  ColumnText text_;
  JsonValueWriter json_;
};

}  // namespace tailrace::records
