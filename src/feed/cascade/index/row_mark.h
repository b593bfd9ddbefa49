#pragma once

#include "base/sorted/entry.h"
#include "feed/cascade/index/indexed_table.h"

namespace tailrace {

// What the index notes beside a row's values.
struct RowMark {
  std::uint64_t generation = 0;
  std::uint64_t committed = 0;  // In seconds, if the log brought it.
  bool is_unchecked = false;
  bool is_unsent = false;  // A cascade has changed it, and its message is left to a scan.
  // Without a key: how many rows are like it, and how many more there were before this scan.
  std::uint64_t count = 1;
  std::uint64_t unseen = 0;
  bool is_before_scan = false;  // As read: it has not been written since the last scan began.
};

void append_mark(Buffer& out, const RowMark& mark, const IndexedTable& table);
[[nodiscard]] RowMark read_mark(ByteReader& in, const IndexedTable& table);

}  // namespace tailrace
