#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/io/spool.h"

namespace tailrace::migrate {

// 128 bits of a row's hash. The sum of several, which wraps around, stands for that set of rows.
__extension__ using RowHash = unsigned __int128;

struct RowDifference {
  std::string_view kind;  // `missing`, `extra` or `changed`.
  Bytes key;
  std::int64_t rows = 0;     // How many equal rows, in a table without a key.
  bool was_written = false;  // The source's log has a change of it.
};

// The rows of one table and the changes to them, each as a key and a hash, on disk. In a table
// without a key, the whole row is its key.
class RowLog {
 public:
  // A row may be stated again, unless the table has no key.
  void state(Bytes key, RowHash hash);
  // An update is a removal and then an addition.
  void begin_transaction();
  void add(Bytes key, RowHash hash);
  void remove(Bytes key, RowHash hash);

  // What the changes so far have added to the sum of the table's hashes.
  [[nodiscard]] RowHash drift() const { return drift_; }
  // The changes so far may have missed some, so the states between them may never have been.
  void forget_past() { forgotten_ = transactions_; }
  // Now, or before any of the transactions since then.
  [[nodiscard]] bool has_had_drift(RowHash drift);

 private:
  friend struct RowComparison;

  static constexpr std::size_t memory_bytes = 32 << 10;

  Spool entries_{memory_bytes};
  RowHash drift_ = 0;
  std::uint64_t transactions_ = 0;
  std::uint64_t forgotten_ = 0;
};

// Holds the rows of a lake against those that the source has at the end of its RowLog.
struct RowComparison {
  struct Totals {
    std::uint64_t source_rows = 0;
    std::uint64_t differences = 0;
    RowHash surplus = 0;  // The sum of the source's hashes, less the lake's.
  };

  RowLog* lake = nullptr;
  RowLog* source = nullptr;
  // If set: the source's last changes, which are taken back first.
  RowLog* undone = nullptr;
  bool has_key = true;
  std::function<void(const RowDifference&)> report;  // May be empty. The order is arbitrary.
  // Keys that need more than this are split by their hash, and compared a part at a time.
  std::size_t memory_bytes = 32 << 20;

  Totals run() const;
};

}  // namespace tailrace::migrate
