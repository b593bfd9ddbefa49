#include "connectors/mysql/binlog/events/rows_event.h"

#include <fmt/core.h>

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/events/compression.h"

namespace tailrace::mysql::binlog {

std::optional<RowsKind> rows_kind(EventType type) {
  using enum Change::Kind;
  switch (type) {
    case EventType::write_rows_v1: return RowsKind{insert};
    case EventType::update_rows_v1: return RowsKind{update};
    case EventType::delete_rows_v1: return RowsKind{remove};
    case EventType::write_rows: return RowsKind{insert, true};
    case EventType::update_rows: return RowsKind{update, true};
    case EventType::delete_rows: return RowsKind{remove, true};
    case EventType::partial_update_rows: return RowsKind{update, true, false, true};
    case EventType::write_rows_compressed_v1: return RowsKind{insert, false, true};
    case EventType::update_rows_compressed_v1: return RowsKind{update, false, true};
    case EventType::delete_rows_compressed_v1: return RowsKind{remove, false, true};
    case EventType::write_rows_compressed: return RowsKind{insert, true, true};
    case EventType::update_rows_compressed: return RowsKind{update, true, true};
    case EventType::delete_rows_compressed: return RowsKind{remove, true, true};
    default: return std::nullopt;
  }
}

// The body of a rows event (Rows_event in MySQL's rows_event.h):
//
//   size     field
//   6        table id
//   2        flags: 1 ends the statement, 2 foreign keys are off, 0x10 MySQL logs cascades
//   2+n      version 2 only: extra data, with a length that counts itself
//   packed   number of columns
//   (n+7)/8  which columns the images hold; an update has a second bitmap for its after images
//   rest     the images, compressed as one in MariaDB's compressed events
RowsHead parse_rows_head(Bytes body, Flavor flavor) {
  ByteReader reader{body};
  const std::uint64_t table_id = reader.uint_le(6);
  const std::uint16_t flags = reader.u16le();
  return {.table_id = table_id,
          .ends_statement = (flags & 1) != 0,
          .is_unchecked = (flags & 0x02) != 0,
          .hides_cascades = (flags & (flavor == Flavor::mysql ? 0x12 : 0x02)) == 0};
}

RowImages parse_row_images(const RowsKind& kind, Bytes body, std::size_t columns, Arena& arena) {
  ByteReader reader{body};
  reader.skip(8);
  if (kind.has_extra_data) reader.skip(std::uint64_t{reader.u16le()} - 2);
  if (const std::uint64_t logged = reader.packed(); logged != columns) {
    throw DecodeError{
        fmt::format("the rows have {} columns, but their table map has {}", logged, columns)};
  }
  const Bytes first = reader.bytes((columns + 7) / 8);
  const Bytes second = kind.change == Change::Kind::update ? reader.bytes(first.size()) : first;
  return {first, second, kind.compressed ? inflate_mariadb(reader.rest(), arena) : reader.rest()};
}

}  // namespace tailrace::mysql::binlog
