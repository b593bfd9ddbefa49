#include "cli/shell/printer.h"

#include <fmt/core.h>

#include <unistd.h>
#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/text/json_text.h"
#include "base/text/text.h"
#include "cli/shell/characters.h"

namespace tailrace::shell {
namespace {

// For streamed rows: a column's width at the start, and the most that it can grow to.
constexpr std::size_t first_stream_width = 12;
constexpr std::size_t max_stream_width = 40;

constexpr std::string_view column_separator = " | ";

std::string shown_text(const Cell& cell) {
  return std::holds_alternative<std::monostate>(cell) ? "NULL" : cell_text(cell);
}

std::vector<std::string> lines_of(const Cell& cell) {
  const std::string text = shown_text(cell);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(escaped(line));
  return lines;
}

std::size_t width_of(const Cell& cell) {
  std::size_t width = 0;
  for (const std::string& line : lines_of(cell)) width = std::max(width, display_width(line));
  return width;
}

std::string padded(const std::string& text, std::size_t width, bool to_the_right = false) {
  const std::string padding(width - std::min(width, display_width(text)), ' ');
  return to_the_right ? padding + text : text + padding;
}

std::string finish_line(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

std::string tsv_line(const Cells& cells) {
  std::vector<std::string> fields;
  for (const Cell& cell : cells) fields.push_back(escaped(shown_text(cell), /*reversible=*/true));
  return join(fields, "\t") + "\n";
}

}  // namespace

RowPrinter::RowPrinter(std::vector<std::string> columns, const Layout& layout)
    : columns_{std::move(columns)}, layout_{layout} {
  for (const std::string& name : columns_) {
    widths_.push_back(std::max(width_of(name), first_stream_width));
  }
}

void RowPrinter::fit(const std::vector<Cells>& rows) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    widths_[i] = width_of(columns_[i]);
    for (const Cells& cells : rows) widths_[i] = std::max(widths_[i], width_of(cells.at(i)));
  }
  const std::size_t width = std::accumulate(widths_.begin(), widths_.end(),
                                            1 + column_separator.size() * (widths_.size() - 1));
  if (layout_.screen_width != 0 && width >= layout_.screen_width) layout_.as_records = true;
}

void RowPrinter::widen(const Cells& cells) {
  for (std::size_t i = 0; i < widths_.size(); ++i) {
    widths_[i] = std::max(widths_[i], std::min(width_of(cells.at(i)), max_stream_width));
  }
}

std::string RowPrinter::header() const {
  const Cells names(columns_.begin(), columns_.end());
  if (layout_.format == OutputFormat::tsv) return tsv_line(names);
  if (layout_.format == OutputFormat::json || layout_.as_records) return "";
  std::vector<std::string> rules;
  for (const std::size_t width : widths_) rules.emplace_back(width + 2, '-');
  return table_row(names) + join(rules, "+") + "\n";
}

std::string RowPrinter::row(const Cells& cells) {
  ++rows_printed_;
  if (layout_.format == OutputFormat::tsv) return tsv_line(cells);
  if (layout_.format == OutputFormat::json) return json_object(cells);
  if (layout_.as_records) return record(cells);
  widen(cells);
  return table_row(cells);
}

std::string RowPrinter::table_row(const Cells& cells) const {
  std::vector<std::vector<std::string>> lines;
  std::size_t height = 0;
  for (const Cell& cell : cells)
    height = std::max(height, lines.emplace_back(lines_of(cell)).size());
  std::string text;
  for (std::size_t y = 0; y < height; ++y) {
    std::vector<std::string> parts;
    for (std::size_t x = 0; x < cells.size(); ++x) {
      const bool is_number = std::holds_alternative<std::int64_t>(cells[x]) ||
                             std::holds_alternative<double>(cells[x]);
      parts.push_back(padded(y < lines[x].size() ? lines[x][y] : "", widths_.at(x), is_number));
    }
    text += finish_line(" " + join(parts, column_separator));
  }
  return text;
}

std::string RowPrinter::record(const Cells& cells) const {
  std::size_t name_width = 0;
  for (const std::string& name : columns_) name_width = std::max(name_width, width_of(name));
  std::string text = fmt::format("-[ RECORD {} ]\n", rows_printed_);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::string name = escaped(columns_[i]);
    for (const std::string& line : lines_of(cells.at(i))) {
      text += finish_line(fmt::format("{}{}{}", padded(name, name_width), column_separator, line));
      name.clear();
    }
  }
  return text;
}

std::string RowPrinter::json_object(const Cells& cells) const {
  Buffer text;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    text.append(i == 0 ? "{" : ", ");
    append_json_string(text, columns_[i]);
    text.append(": ");
    if (const auto* string = std::get_if<std::string>(&cells.at(i))) {
      append_json_string(text, *string);
    } else {
      text.append(lower_case(shown_text(cells[i])));
    }
  }
  text.append("}\n");
  return std::string{text.view()};
}

OutputFormat format_of(const std::optional<std::string>& name) {
  if (!name) return isatty(STDOUT_FILENO) != 0 ? OutputFormat::table : OutputFormat::tsv;
  if (equal_ignoring_case(*name, "table")) return OutputFormat::table;
  if (equal_ignoring_case(*name, "tsv")) return OutputFormat::tsv;
  if (equal_ignoring_case(*name, "json")) return OutputFormat::json;
  throw UsageError{"--format names no format", Fix{"choose table, tsv or json"}};
}

std::string result_text(const Result& result, const Layout& layout) {
  const bool is_table = layout.format == OutputFormat::table;
  if (result.columns.empty())
    return is_table && !result.tag.empty() ? escaped(result.tag) + "\n" : "";
  RowPrinter printer{result.columns, layout};
  if (is_table) printer.fit(result.rows);
  std::string text = printer.header();
  for (const Cells& cells : result.rows) text += printer.row(cells);
  if (is_table)
    text += fmt::format("({} row{})\n", result.rows.size(), result.rows.size() == 1 ? "" : "s");
  return text;
}

}  // namespace tailrace::shell
