#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/bytes.h"

// The scalars of binary JSON that MySQL prints in its own way. Both throw DecodeError.
namespace tailrace::binlog {

void append_json_double(Buffer& out, double number);

// A SQL value that JSON has no type for.
void append_json_opaque(Buffer& out, std::uint8_t column_type, Bytes data);

}  // namespace tailrace::binlog
