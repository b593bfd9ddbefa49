#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/records/record.h"
#include "format/records/value_text.h"

namespace tailrace::records {

// Writes the records of one schema in Avro's binary encoding. Used from one thread.
class AvroRecords {
 public:
  explicit AvroRecords(SchemaPtr schema);

  // Throws DecodeError, naming the column; `out` may then end in part of a record.
  void append(Buffer& out, const Head& head, Row row);

 private:
  void append_value(Buffer& out, std::size_t column, const Value& value);
  // False, with nothing written, for a number that the field's type cannot hold.
  bool append_number(Buffer& out, std::size_t column, const Value& value);

  SchemaPtr schema_;
  std::vector<Field> fields_;
  std::vector<ValueText> texts_;
  Buffer scratch_;
};

// An object container file, uncompressed, is a header and then any number of blocks.
void append_avro_header(Buffer& out, std::string_view schema_json);
void append_avro_block(Buffer& out, std::uint64_t count, Bytes records);

}  // namespace tailrace::records
