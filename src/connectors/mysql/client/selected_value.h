#pragma once

#include <string>

#include "base/buffer.h"
#include "change/table_schema.h"
#include "change/value.h"

// Getting from a SELECT the very Value that the binlog gives.
namespace tailrace::mysql {

// The expression that loses nothing of the column. `is_in_zone` if it is for an ApplicationZone.
[[nodiscard]] std::string select_sql(const Column& column, bool is_in_zone = false);

// Reads that expression's result. Bytes point into `text`. Throws DecodeError.
[[nodiscard]] Value parse_selected(const Column& column, Bytes text);

// That result as a literal, which compares with the column as its index does. `charset` is the
// column's, by the server's name.
[[nodiscard]] std::string literal_sql(const Column& column, const std::string& charset, Bytes text);

// As a SELECT on MySQL shows a double inside a JSON document. Throws DecodeError.
void append_json_double(Buffer& out, double number);

}  // namespace tailrace::mysql
