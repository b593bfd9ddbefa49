#pragma once

#include <string>

#include "change/text/column_text.h"
#include "change/value.h"
#include "format/debezium/debezium_config.h"

namespace tailrace::debezium {

// One column as a field of a Connect struct. `column` and `config` outlive it.
class Field {
 public:
  Field(const TableSchema& table, const Column& column, const Config& config);

  [[nodiscard]] std::string schema() const;
  // `"name":value`. Throws DecodeError, which does not name the column.
  void append(Buffer& out, const Value& value, const Config::Converter& converter);

 private:
  [[nodiscard]] std::string default_json();
  [[nodiscard]] bool is_missing(const Value& value) const;
  void append_present(Buffer& out, const Value& value);
  void append_integer(Buffer& out, const Value& value) const;
  void append_bits(Buffer& out, std::uint64_t bits) const;
  void append_decimal(Buffer& out, Bytes digits) const;
  void append_binary(Buffer& out, Bytes bytes) const;
  void append_time(Buffer& out, std::int64_t microseconds) const;
  void append_civil(Buffer& out, CivilTime time) const;
  void append_geometry(Buffer& out, Bytes stored) const;

  const Column& column_;
  const Config& config_;
  Flavor flavor_;
  bool is_boolean_;
  ColumnText text_;
  std::string name_;     // With its quotes and colon.
  std::string default_;  // As JSON; empty for none.
};

// A Connect type, as the members of a schema before and after `optional`.
struct ConnectType {
  std::string type;
  std::string logical_name;
};
[[nodiscard]] ConnectType connect_type_of(const Column& column, Flavor flavor,
                                          const Config& config);

[[nodiscard]] inline bool has_microseconds(const Column& datetime, const Config& config) {
  return datetime.declared.scale > 3 && !config.has_connect_times;
}

}  // namespace tailrace::debezium
