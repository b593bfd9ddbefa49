#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/bytes.h"

namespace tailrace::mysql::binlog {

// A SQL value that JSON has no type for, as MySQL prints it. Throws DecodeError.
void append_json_opaque(Buffer& out, std::uint8_t column_type, Bytes data);

}  // namespace tailrace::mysql::binlog
