#pragma once

#include <cstddef>
#include <vector>

#include "connectors/mysql/binlog/events/rows_event.h"
#include "connectors/mysql/binlog/rows/row_decoder.h"

namespace tailrace::mysql::binlog {

// Even under binlog_row_image=FULL, MariaDB 11.8 leaves generated columns and the hashes of long
// unique keys out of an update's or a delete's images.
struct WholeImages {
  Bytes images;  // One after another, in the event or the arena. NULL stands for what was left out.
  std::vector<std::size_t> unlogged_slots;  // Of the wanted columns among those.
};

// The images of a rows event, as `decoder` reads them. Throws DecodeError if they lack a column
// that its layout does not let be absent.
[[nodiscard]] WholeImages whole_images(const RowsKind& kind, Bytes body, const RowDecoder& decoder,
                                       Arena& arena);

}  // namespace tailrace::mysql::binlog
