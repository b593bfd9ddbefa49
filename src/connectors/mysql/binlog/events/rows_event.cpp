#include "connectors/mysql/binlog/events/rows_event.h"

#include <fmt/core.h>

#include <bit>

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/events/compression.h"

namespace tailrace::mysql::binlog {
namespace {

void require_every_column(ByteReader& reader, std::size_t columns) {
  std::size_t present = 0;
  for (std::size_t done = 0; done < columns; done += 8) {
    const unsigned used_bits = columns - done >= 8 ? 0xff : (1U << (columns - done)) - 1;
    present += std::popcount(reader.u8() & used_bits);
  }
  if (present == columns) return;
  throw DecodeError{
      fmt::format("a partial row image holds {} of {} columns, as its session's binlog_row_image "
                  "was not FULL",
                  present, columns),
      Fix{"run SET GLOBAL binlog_row_image = 'FULL', set it in my.cnf too, and reconnect the "
          "applications that write to this server"}};
}

}  // namespace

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

Bytes parse_row_images(const RowsKind& kind, Bytes body, std::size_t columns, Arena& arena) {
  ByteReader reader{body};
  reader.skip(8);
  if (kind.has_extra_data) reader.skip(std::uint64_t{reader.u16le()} - 2);
  if (const std::uint64_t logged = reader.packed(); logged != columns) {
    throw DecodeError{
        fmt::format("the rows have {} columns, but their table map has {}", logged, columns)};
  }
  require_every_column(reader, columns);
  if (kind.change == Change::Kind::update) require_every_column(reader, columns);
  return kind.compressed ? inflate_mariadb(reader.rest(), arena) : reader.rest();
}

}  // namespace tailrace::mysql::binlog
