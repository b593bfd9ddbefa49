#pragma once

#include "base/bytes.h"

// MariaDB's UUID, INET4 and INET6 as it prints them, without quotes. Each function needs room for
// 48 bytes, returns the end of what it wrote, and throws DecodeError for a value of the wrong size.
namespace tailrace {

char* write_uuid(char* out, Bytes stored);
char* write_inet4(char* out, Bytes stored);
char* write_inet6(char* out, Bytes stored);

}  // namespace tailrace
