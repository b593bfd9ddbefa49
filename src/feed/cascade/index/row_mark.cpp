#include "feed/cascade/index/row_mark.h"

namespace tailrace {
namespace {

enum MarkFlag : std::uint8_t { is_logged = 1, is_unchecked = 2, is_unsent = 4, is_counted = 8 };

// The lowest bits of a table's count of scans, where MarkFlags leave room.
std::uint8_t scan_bits_of(const IndexedTable& table) {
  return static_cast<std::uint8_t>(table.scans_begun << 4);
}

}  // namespace

//   1       MarkFlags, and the scan's bits
//   packed  the generation
//   4       if it is_logged: the commit's time
//   packed  twice, if it is_counted
void append_mark(Buffer& out, const RowMark& mark, const IndexedTable& table) {
  const bool counts = mark.count != 1 || mark.unseen != 0;
  out.append(static_cast<char>(scan_bits_of(table) | (mark.committed != 0 ? is_logged : 0) |
                               (mark.is_unchecked ? is_unchecked : 0) |
                               (mark.is_unsent ? is_unsent : 0) | (counts ? is_counted : 0)));
  sorted::append_packed(out, mark.generation);
  if (mark.committed != 0) out.append({reinterpret_cast<const char*>(&mark.committed), 4});
  if (!counts) return;
  sorted::append_packed(out, mark.count);
  sorted::append_packed(out, mark.unseen);
}

RowMark read_mark(ByteReader& in, const IndexedTable& table) {
  const std::uint8_t flags = in.u8();
  RowMark mark{.generation = in.packed(),
               .committed = (flags & is_logged) != 0 ? in.u32le() : 0,
               .is_unchecked = (flags & is_unchecked) != 0,
               .is_unsent = (flags & is_unsent) != 0,
               .is_before_scan = (flags & 0xf0) != scan_bits_of(table)};
  if ((flags & is_counted) == 0) return mark;
  mark.count = in.packed();
  mark.unseen = in.packed();
  return mark;
}

}  // namespace tailrace
