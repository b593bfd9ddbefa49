#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sql/result.h"

namespace tailrace::shell {

enum class OutputFormat { table, tsv, json };

// Without a name, gives a table on a terminal and TSV elsewhere. Throws UsageError.
[[nodiscard]] OutputFormat format_of(const std::optional<std::string>& name);

struct Layout {
  OutputFormat format = OutputFormat::table;
  bool as_records = false;       // A table shows one column a line.
  std::size_t screen_width = 0;  // A wider table is shown as records; 0 for no limit.
};

[[nodiscard]] std::string result_text(const Result& result, const Layout& layout);

// Lays out rows one at a time. A table's columns widen as wider values come.
class RowPrinter {
 public:
  RowPrinter(std::vector<std::string> columns, const Layout& layout);

  // Sizes the columns for exactly these rows.
  void fit(const std::vector<Cells>& rows);

  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string row(const Cells& cells);

 private:
  void widen(const Cells& cells);
  [[nodiscard]] std::string table_row(const Cells& cells) const;
  [[nodiscard]] std::string record(const Cells& cells) const;
  [[nodiscard]] std::string json_object(const Cells& cells) const;

  std::vector<std::string> columns_;
  Layout layout_;
  std::vector<std::size_t> widths_;
  std::size_t rows_printed_ = 0;
};

}  // namespace tailrace::shell
