#pragma once

#include <span>
#include <string>

#include "base/buffer.h"
#include "change/table_schema.h"
#include "change/value.h"

// Values as SQL for a Target's session. They throw DecodeError.
namespace tailrace::mysql {

void append_quoted(Buffer& out, Bytes text);

// It reads alike on MySQL and MariaDB, and differs for any two values that are stored differently.
void append_literal(Buffer& out, const Column& column, const Value& value);

// For a JSON column of MySQL, whose parser would round some numbers.
void append_document(Buffer& out, Bytes json);

// A row's key as text that finds that row on either server.
class RowKey {
 public:
  explicit RowKey(const TableSchema& schema);

  // `schema` has the same key, maybe in other columns.
  void append(Buffer& out, const TableSchema& schema, Row row) const;

  // A condition for the rows with any of `keys`.
  [[nodiscard]] std::string matching(std::span<const std::string_view> keys) const;

 private:
  std::vector<std::string> names_;  // Quoted.
  bool is_listed_;                  // Its text is a bare literal, for IN.
};

// The servers plan longer lists badly.
inline constexpr std::size_t keys_per_statement = 500;

}  // namespace tailrace::mysql
