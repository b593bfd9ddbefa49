#include "connectors/mysql/binlog/rows/whole_images.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

namespace tailrace::mysql::binlog {
namespace {

bool is_set_in(Bytes bitmap, std::size_t index) {
  return (bitmap[index / 8] >> index % 8 & 1) != 0;
}

std::size_t count_set(Bytes bitmap, std::size_t bits) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < bits; ++i) count += is_set_in(bitmap, i) ? 1 : 0;
  return count;
}

bool is_full_bitmap(Bytes bitmap, std::size_t bits) {
  const unsigned last_bits = (1U << bits % 8) - 1;
  return bitmap.substr(0, bits / 8).find_first_not_of('\xff') == Bytes::npos &&
         (last_bits == 0 || (static_cast<unsigned char>(bitmap.back()) & last_bits) == last_bits);
}

void require_dispensable(const TableLayout& layout, Bytes present, bool may_lack_any) {
  const LoggedColumn* generated = nullptr;
  const std::size_t columns = layout.columns.size();
  for (std::size_t i = 0; i < columns; ++i) {
    const LoggedColumn& logged = layout.columns[i];
    if (is_set_in(present, i) || (may_lack_any && logged.may_be_absent)) continue;
    if (logged.is_generated) {
      generated = &logged;
      continue;
    }
    throw DecodeError{
        fmt::format("a partial row image holds {} of {} columns, as its session's "
                    "binlog_row_image was not FULL",
                    count_set(present, columns), columns),
        Fix{"run SET GLOBAL binlog_row_image = 'FULL', set it in my.cnf too, and reconnect the "
            "applications that write to this server"}};
  }
  if (generated == nullptr) return;
  throw DecodeError{"this MariaDB leaves the generated column " + generated->column.name +
                        " out of the updates and deletes in its binlog",
                    Fix{"leave that table's generated columns out with exclude_columns"}};
}

// An image's bitmap of NULLs has a bit only for each column that it holds.
void append_whole_image(std::string& out, ByteReader& image, Bytes present,
                        const RowDecoder& decoder) {
  const std::size_t columns = decoder.slots();
  const std::size_t held = count_set(present, columns);
  if (held == 0) throw DecodeError{"a row image holds no column"};
  const Bytes nulls = image.bytes((held + 7) / 8);
  const std::size_t start = out.size();
  out.append((columns + 7) / 8, '\0');
  for (std::size_t i = 0, taken = 0; i < columns; ++i) {
    if (is_set_in(present, i) && !is_set_in(nulls, taken++)) {
      out += decoder.take_stored(i, image);
    } else {
      out[start + i / 8] = static_cast<char>(out[start + i / 8] | 1 << i % 8);
    }
  }
}

}  // namespace

WholeImages whole_images(const RowsKind& kind, Bytes body, const RowDecoder& decoder,
                         Arena& arena) {
  const std::size_t columns = decoder.slots();
  const RowImages logged = parse_row_images(kind, body, columns, arena);
  if (is_full_bitmap(logged.first_columns, columns) &&
      is_full_bitmap(logged.second_columns, columns)) [[likely]] {
    return {logged.images};
  }
  const TableLayout& layout = decoder.layout();
  for (const Bytes present : {logged.first_columns, logged.second_columns})
    require_dispensable(layout, present, layout.flavor == Flavor::mariadb && !kind.partial_json);

  std::string filled;
  for (ByteReader images{logged.images}; !images.empty();) {
    append_whole_image(filled, images, logged.first_columns, decoder);
    if (kind.change == Change::Kind::update)
      append_whole_image(filled, images, logged.second_columns, decoder);
  }
  WholeImages whole{arena.copy(filled)};
  for (std::size_t i = 0; i < columns; ++i) {
    if (layout.columns[i].is_wanted &&
        !(is_set_in(logged.first_columns, i) && is_set_in(logged.second_columns, i)))
      whole.unlogged_slots.push_back(layout.columns[i].slot);
  }
  return whole;
}

}  // namespace tailrace::mysql::binlog
