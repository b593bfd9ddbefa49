#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/position/gtid.h"
#include "change/table_filter.h"
#include "change/value.h"

namespace tailrace::maxscale {

struct Record {
  enum class Type { insert, update_before, update_after, remove };

  MariadbGtid gtid;
  std::uint64_t event_number = 0;
  std::uint64_t timestamp = 0;
  Type type = Type::insert;
  SchemaPtr schema;
  std::vector<std::optional<std::string>> cells;

  // The values point into `cells`.
  [[nodiscard]] std::vector<Value> values() const;
};

// Reads the JSON lines of one table's stream. A string becomes text, and a number a decimal with
// the very digits that were sent. MaxScale names no key.
class LineReader {
 public:
  explicit LineReader(TableName table) : table_{std::move(table)} {}

  // Nothing for a schema. Throws DecodeError, which quotes no value.
  [[nodiscard]] std::optional<Record> read(std::string_view line);

  // Null before the first line.
  [[nodiscard]] const SchemaPtr& schema() const { return schema_; }

 private:
  void read_schema(std::string_view line);

  TableName table_;
  SchemaPtr schema_;
};

}  // namespace tailrace::maxscale
