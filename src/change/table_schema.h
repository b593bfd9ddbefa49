#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "change/charset/charset.h"
#include "change/value.h"

namespace tailrace {

// In UTF-8, unquoted.
struct TableName {
  std::string database;
  std::string table;

  [[nodiscard]] std::string text() const { return database + "." + table; }

  // Whether it is `scope`, or lies in it where that is a whole database: one with an empty `table`.
  [[nodiscard]] bool is_within(const TableName& scope) const {
    return database == scope.database && (scope.table.empty() || table == scope.table);
  }
  friend auto operator<=>(const TableName&, const TableName&) = default;
};

// Beside each type: the accessor of Value that applies, and what it gives.
enum class ColumnType : std::uint8_t {
  signed_integer,    // int
  unsigned_integer,  // uint
  year,              // uint: 0, or 1901 to 2155
  bit,               // uint
  float32,           // double, widened exactly
  float64,           // double
  decimal,           // bytes: plain digits with the column's scale, as in `-0.50`
  text,              // bytes in the column's charset
  binary,            // bytes, with BINARY(n)'s padding
  enumeration,       // uint: 1-based index into `labels`; 0 is the empty string
  set,               // uint: bit i stands for `labels[i]`
  date,              // civil
  time,              // int: microseconds
  datetime,          // civil
  timestamp,         // civil, in UTC
  json,              // bytes: the document's text in the column's charset
  geometry,          // bytes: a little-endian SRID in 4, then WKB; or empty
  vector,            // bytes: little-endian 32-bit floats
  uuid,              // bytes: 16, in text order
  inet4,             // bytes: 4
  inet6,             // bytes: 16
};

// A column's DEFAULT, unless that is NULL or an expression other than the current time.
struct ColumnDefault {
  Value scalar;       // For numbers other than DECIMAL, and for times.
  std::string bytes;  // For the other types. Text and labels are in UTF-8.
  bool is_now = false;

  friend bool operator==(const ColumnDefault&, const ColumnDefault&) = default;
};

// What a CREATE TABLE said of a column, for formats that pass it on. It never changes a Value.
struct Declaration {
  std::string type;  // The bare word, such as `mediumint`.
  int length = -1;
  bool is_unsigned = false;
  bool is_nullable = true;
  unsigned precision = 0;  // Of a DECIMAL.
  unsigned scale = 0;      // Digits after the point, of a DECIMAL or of seconds.

  // What only a catalog knows.
  struct Unlogged {
    std::optional<ColumnDefault> default_value;
    bool is_point = false;
    bool has_fixed_digits = false;  // FLOAT(M,D)
    bool is_virtual = false;
    unsigned length = 0;  // Of CHAR, VARCHAR, BINARY and VARBINARY.

    friend bool operator==(const Unlogged&, const Unlogged&) = default;
  } unlogged;

  friend bool operator==(const Declaration&, const Declaration&) = default;
};

struct Column {
  std::string name;
  ColumnType type = ColumnType::signed_integer;
  Charset charset;                  // Of text, JSON and labels.
  std::vector<std::string> labels;  // In `charset`. Values never point past them.
  unsigned bits = 0;                // Of BIT(n).
  Declaration declared;
  // Only the key, the topic or the headers are made from it: a message's value leaves it out.
  bool is_hidden = false;
  bool is_of_event = false;  // A query makes it of the change, so a removal shows it too.
  // Under `SinkTraits::masks`: each db.table.column that it has been, whose masks hold for it too.
  std::vector<std::string> former_names;

  friend bool operator==(const Column&, const Column&) = default;
};

// The shape of a table at one time: every column that a SELECT can name, in the table's order.
struct TableSchema {
  TableName name;
  std::vector<Column> columns;
  std::vector<std::size_t> key;  // Indexes into `columns`, in key order. Empty without a key.
  unsigned version = 0;          // If the source numbers a table's schemas.
  Flavor flavor = Flavor::mysql;
  bool is_query = false;  // These are a query's columns, among which the key need not show.

  // The index of the column with that name, in any letter case.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view column) const;

  friend bool operator==(const TableSchema&, const TableSchema&) = default;
};

// Schemas never change, so what is derived from one may be cached by its address for as long as
// the pointer is held.
using SchemaPtr = std::shared_ptr<const TableSchema>;

}  // namespace tailrace
