#include "feed/scan/progress_bar.h"

#include <algorithm>

#include "base/log.h"

namespace tailrace {

using namespace std::chrono_literals;

std::string progress_line(const TableScan& scan, double rows_per_second) {
  const std::string name = scan.table.text();
  // The estimate is the server's, and may be far too low.
  if (scan.rows >= scan.estimated_rows || rows_per_second < 1) {
    return fmt::format("{}: {} rows, {:.0f} rows/s", name, scan.rows, rows_per_second);
  }
  constexpr std::uint64_t width = 20;
  const std::uint64_t percent = scan.rows * 100 / scan.estimated_rows;
  const std::chrono::duration<double> left{
      std::min(static_cast<double>(scan.estimated_rows - scan.rows) / rows_per_second, 1e9)};
  return fmt::format("[{:-<{}}] {}% {}: {} of about {} rows, {:.0f} rows/s, {} left",
                     std::string(percent * width / 100, '#'), width, percent, name, scan.rows,
                     scan.estimated_rows, rows_per_second,
                     to_text(std::chrono::ceil<std::chrono::seconds>(left)));
}

ProgressBar::~ProgressBar() { log::show_status(""); }

void ProgressBar::add(const TableScan& scan, std::uint64_t new_rows) {
  rows_ += new_rows;
  const Deadline now = Steady::now();
  if (now - last_drawn_ < 200ms) return;
  last_drawn_ = now;
  const std::string line = progress_line(
      scan, static_cast<double>(rows_) / std::chrono::duration<double>{now - start_}.count());
  if (log::show_status(line) || now - last_logged_ < 10s) return;
  last_logged_ = now;
  log::info("{}", line);
}

}  // namespace tailrace
