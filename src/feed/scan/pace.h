#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/workers/wait.h"
#include "feed/options.h"
#include "feed/scanner.h"

namespace tailrace {

// How many rows to ask for in a chunk, and when.
class ScanPace {
 public:
  ScanPace(const FeedOptions& options, Deadline now)
      : rate_{options.scan_rate},
        most_rows_{std::min(options.scan_chunk_rows,
                            std::max<std::uint64_t>(rate_.value_or(UINT64_MAX) / 10, 1))},
        next_{now} {}

  [[nodiscard]] Deadline next() const { return next_; }

  // The size of a chunk that starts now.
  [[nodiscard]] std::size_t take(const TableName& table, Deadline now) {
    if (table != table_) {
      table_ = table;
      rows_ = first_rows;
    }
    const std::uint64_t rows = std::min(rows_, most_rows_);
    if (rate_) next_ = std::max(next_, now - time_for(rows)) + time_for(rows);
    return rows;
  }

  // After chunks had to be read again: a shorter chunk is likelier to get through.
  void slow_down() { rows_ = std::max<std::uint64_t>(rows_ / 2, 1); }

  void learn(const ChunkRequest& request, const Chunk& chunk) {
    // Rows that a condition has left out were read all the same.
    const bool is_filtered = !request.conditions.empty();
    if (rate_ && chunk.rows < request.rows && !is_filtered)
      next_ -= time_for(request.rows - chunk.rows);
    if (request.table != table_ || (chunk.rows == 0 && !is_filtered)) return;
    // The size grows by steps, as the first rows may be far smaller than the rest.
    const std::uint64_t fitting =
        target_bytes / (chunk.bytes / std::max<std::uint64_t>(chunk.rows, 1) + 1);
    rows_ = std::clamp<std::uint64_t>(fitting, 1, request.rows * 8);
  }

 private:
  static constexpr std::uint64_t first_rows = 256;
  static constexpr std::uint64_t target_bytes = 4 << 20;

  [[nodiscard]] Duration time_for(std::uint64_t rows) const {
    return Duration{rows * 1'000'000'000 / *rate_};
  }

  std::optional<std::uint64_t> rate_;
  std::uint64_t most_rows_;
  TableName table_;
  std::uint64_t rows_ = first_rows;
  Deadline next_;
};

}  // namespace tailrace
