#pragma once

#include <string>

#include "change/text/column_text.h"
#include "format/debezium/debezium_config.h"
#include "format/debezium/node.h"

namespace tailrace::debezium {

// One column as a field of a Connect struct. `column` and `config` outlive it.
class Field {
 public:
  Field(const TableSchema& table, const Column& column, const Config& config);

  // For the column with that index.
  [[nodiscard]] Node node(std::size_t index) const;
  // The value as that node's type has it, valid until the next call. A geometry stays as stored.
  // Throws DecodeError, which does not name the column.
  [[nodiscard]] Value convert(const Value& value);

 private:
  [[nodiscard]] bool has_microseconds() const {
    return column_.declared.scale > 3 && !config_.has_connect_times;
  }
  [[nodiscard]] Node bare_node() const;
  [[nodiscard]] Constant read_default();
  [[nodiscard]] bool is_missing(const Value& value) const;
  Value keep(std::string bytes);
  Value convert_present(const Value& value);
  Value convert_integer(const Value& value);
  Value convert_bits(std::uint64_t bits);
  Value convert_decimal(Bytes digits);
  [[nodiscard]] Value convert_time(std::int64_t microseconds) const;
  Value convert_civil(CivilTime time);

  const Column& column_;
  const Config& config_;
  Flavor flavor_;
  bool is_boolean_;
  bool is_unsigned_bigint_;
  ColumnText text_;
  std::string kept_;
  Constant default_;
};

// Throws DecodeError.
[[nodiscard]] Value part_of_geometry(Bytes stored, Origin::Kind part);

}  // namespace tailrace::debezium
