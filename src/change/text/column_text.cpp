#include "change/text/column_text.h"

#include <fmt/core.h>

#include <bit>

namespace tailrace {

ColumnText::ColumnText(const Column& column) : charset_{column.charset} {
  for (const std::string& label : column.labels) labels_.emplace_back(of_text(label));
}

Bytes ColumnText::of_text(Bytes stored) {
  if (charset_.is_utf8()) return stored;
  scratch_.clear();
  charset_.append_utf8(scratch_, stored);
  return scratch_.view();
}

Bytes ColumnText::of_enumeration(std::uint64_t index) const {
  if (index > labels_.size()) {
    throw DecodeError{
        fmt::format("a value names label {}, but there are only {}", index, labels_.size())};
  }
  return index == 0 ? Bytes{} : labels_[index - 1];
}

Bytes ColumnText::of_set(std::uint64_t mask) {
  scratch_.clear();
  for (; mask != 0; mask &= mask - 1) {
    // As in the servers, an empty first label gets no comma after it.
    if (!scratch_.empty()) scratch_.append(',');
    scratch_.append(of_enumeration(static_cast<std::uint64_t>(std::countr_zero(mask)) + 1));
  }
  return scratch_.view();
}

void throw_for_column(const TableName& table, const Column& column, const DecodeError& error) {
  throw DecodeError{fmt::format("column {} of {}: {}", column.name, table.text(), error.what()),
                    Fix{"leave the column out with exclude_columns"}};
}

}  // namespace tailrace
