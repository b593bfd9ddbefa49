#pragma once

#include <parquet/schema.h>

#include "format/parquet/file.h"

// What the module's files share.
namespace tailrace::parquet {

namespace apache = ::parquet;

// With the physical types that Iceberg's specification asks for.
[[nodiscard]] apache::schema::NodePtr node_for(const Field& field);
// Whether every value of `column` is a value of `field`.
[[nodiscard]] bool can_read_as(const apache::ColumnDescriptor& column, const Field& field);

// Of 1 to 16 bytes in two's complement.
[[nodiscard]] inline Int128 from_big_endian(Bytes bytes) {
  Int128 number = (bytes.front() & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

[[nodiscard]] std::unique_ptr<Writer> open_writer(std::vector<Field> fields,
                                                  Compression compression,
                                                  std::function<void(Bytes)> output);
[[nodiscard]] std::unique_ptr<Reader> open_reader(std::vector<Field> fields, Input input);

}  // namespace tailrace::parquet
