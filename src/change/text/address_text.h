#pragma once

#include <string>

#include "base/bytes.h"
#include "change/table_schema.h"

// MariaDB's UUID, INET4 and INET6 as it prints them, without quotes. Each function needs room for
// 48 bytes, returns the end of what it wrote, and throws DecodeError for a value of the wrong size.
namespace tailrace {

char* write_uuid(char* out, Bytes stored);
char* write_inet4(char* out, Bytes stored);
char* write_inet6(char* out, Bytes stored);

// By whichever of the three `type` is.
[[nodiscard]] std::string address_text(ColumnType type, Bytes stored);

}  // namespace tailrace
