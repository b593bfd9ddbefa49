#include "format/typed_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "feed/sink.h"

namespace tailrace {

// The servers store a little-endian SRID before the WKB. EWKB has it after the kind, in the WKB's
// byte order, and a flag in the kind's top byte says so.
Bytes ewkb_of(Bytes stored, Buffer& scratch) {
  constexpr char has_srid = 0x20;
  if (stored.empty()) return stored;
  ByteReader reader{stored};
  const bool needs_srid = reader.u32le() != 0;
  if (!needs_srid) return stored.substr(4);
  const bool is_big_endian = reader.u8() == 0;
  std::ignore = reader.u32le();
  scratch.clear();
  scratch.append(stored);
  char* head = scratch.data();
  std::rotate(head, head + 4, head + 9);
  head[is_big_endian ? 1 : 4] |= has_srid;
  if (is_big_endian) std::reverse(head + 5, head + 9);
  return scratch.view();
}

Bytes whole_floats(Bytes vector) {
  if (vector.size() % sizeof(float) != 0) throw DecodeError{"a vector ends in part of a number"};
  return vector;
}

void refuse_value(const TableName& table, const Column& column, bool is_key, std::string_view what,
                  std::string_view format) {
  throw RowRefused{
      fmt::format("column {} of {} has {}, which {} cannot hold", column.name, table.text(), what,
                  format),
      Fix{is_key ? "correct the row, as a key is never made NULL"
                 : "to send NULL for such values, go on WITH on_invalid_value = 'null'; or "
                   "correct the row"}};
}

}  // namespace tailrace
