#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>

#include "change/table_schema.h"
#include "change/value.h"

namespace tailrace {

// What a chunk's window may spend on one kind of change. Past this, the chunk is read again.
inline constexpr std::size_t most_window_bytes = 12 << 20;
inline constexpr std::size_t bytes_per_set_entry = 72;  // Besides its text.

// For a value that is not NULL. Two values, or two sequences of them, give equal texts only if they
// are equal.
void append_stored(std::string& out, const Value& value);

// The keys of one table that the log has changed while a chunk was being read. They are compared
// as stored, so no collation is needed.
class ChangedKeys {
 public:
  void add(const SchemaPtr& schema, Row row);
  [[nodiscard]] bool empty() const { return keys_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_full() const { return bytes_ > most_window_bytes; }

  // Throws Error unless `schema` has the key of the rows that were added.
  void require_key_of(const TableSchema& schema) const;
  [[nodiscard]] bool contains(const TableSchema& schema, Row row);

 private:
  const std::string& spell(const TableSchema& schema, Row row);

  SchemaPtr schema_;
  std::unordered_set<std::string> keys_;
  std::size_t bytes_ = 0;
  std::string spelled_;
};

}  // namespace tailrace
