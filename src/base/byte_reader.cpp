#include "base/byte_reader.h"

#include <fmt/core.h>

#include "base/error.h"

namespace tailrace {

void ByteReader::throw_too_short(std::uint64_t wanted, std::size_t left) {
  throw DecodeError{fmt::format("a field of {} bytes starts where only {} are left", wanted, left)};
}

void ByteReader::throw_not_packed(unsigned first) {
  throw DecodeError{fmt::format("byte {} cannot start a length-encoded integer", first)};
}

}  // namespace tailrace
