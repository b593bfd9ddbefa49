#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>

#include "change/table_schema.h"
#include "change/value.h"

namespace tailrace {

// The keys of one table that the log has changed while a chunk was being read. They are compared
// as stored, so no collation is needed.
class ChangedKeys {
 public:
  void add(const SchemaPtr& schema, Row row);
  [[nodiscard]] bool empty() const { return keys_.empty(); }
  [[nodiscard]] bool is_full() const;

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
