#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "change/table_schema.h"

namespace tailrace {

// A column's text and labels in UTF-8, not yet escaped. A view is valid until the next call.
class ColumnText {
 public:
  explicit ColumnText(const Column& column);

  [[nodiscard]] Bytes of_text(Bytes stored);
  // Both throw DecodeError for a value that points past the labels.
  [[nodiscard]] Bytes of_enumeration(std::uint64_t index) const;
  [[nodiscard]] Bytes of_set(std::uint64_t mask);

 private:
  Charset charset_;
  std::vector<std::string> labels_;
  Buffer scratch_;
};

// Throws `error` again, with the column's name in front.
[[noreturn]] void throw_for_column(const TableName& table, const Column& column,
                                   const DecodeError& error);

}  // namespace tailrace
