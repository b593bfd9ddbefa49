#pragma once

#include <cstdint>
#include <string>

#include "base/workers/wait.h"
#include "feed/checkpoint/checkpoint.h"

namespace tailrace {

// `[#####---------------] 25% db.t: 225000 of about 900000 rows, 75000 rows/s, 9s left`
[[nodiscard]] std::string progress_line(const TableScan& scan, double rows_per_second);

// Shows how a scan is going: on a terminal in place, elsewhere as a message now and then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void add(const TableScan& scan, std::uint64_t new_rows);

 private:
  Deadline start_ = Steady::now();
  Deadline last_drawn_ = start_;
  Deadline last_logged_ = start_;
  std::uint64_t rows_ = 0;
};

}  // namespace tailrace
