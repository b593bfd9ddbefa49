#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/arena.h"
#include "change/change.h"
#include "connectors/mysql/binlog/events/event.h"

// The events that carry rows. Parsers throw DecodeError.
namespace tailrace::mysql::binlog {

struct RowsKind {
  Change::Kind change = Change::Kind::insert;
  bool has_extra_data = false;  // Version 2.
  bool compressed = false;
  bool partial_json = false;
};

// Nothing for an event of another sort.
[[nodiscard]] std::optional<RowsKind> rows_kind(EventType type);

struct RowsHead {
  std::uint64_t table_id = 0;
  bool ends_statement = false;  // The statement's table maps lapse after this event.
  bool is_unchecked = false;    // Foreign keys were off.
  // Foreign keys were on, and the server has not logged what they did.
  bool hides_cascades = false;
};

[[nodiscard]] RowsHead parse_rows_head(Bytes body, Flavor flavor);

struct RowImages {
  // Bitmaps of the columns that the images hold. They differ only for an update's two.
  Bytes first_columns;
  Bytes second_columns;
  Bytes images;  // One after another, in the body or in the arena.
};

// Refuses an event that is not of a table with so many `columns`.
[[nodiscard]] RowImages parse_row_images(const RowsKind& kind, Bytes body, std::size_t columns,
                                         Arena& arena);

}  // namespace tailrace::mysql::binlog
