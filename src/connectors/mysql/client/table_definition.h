#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/ddl/schema/declared_table.h"

namespace tailrace::mysql {

// enum_field_types in either server, as far as a binlog uses it.
enum class FieldType : std::uint8_t {
  tiny = 1,
  short_int = 2,
  long_int = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  long_long = 8,
  int24 = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  blob_compressed = 140,
  varchar_compressed = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  string = 254,
  geometry = 255,
};

struct ColumnDefinition {
  Column column;
  FieldType logged_as{};
  // Indexes of labels that the catalog may have garbled: MySQL's shows 4-byte characters as `?`.
  std::set<std::size_t> doubtful_labels;
};

// A table as the server's catalog describes it, or would.
struct TableDefinition {
  TableName name;
  Flavor flavor = Flavor::mysql;
  std::vector<ColumnDefinition> columns;
  std::vector<std::size_t> key;
  // MariaDB's system versioning: the column that ends a row's life; `row_end`, and not among
  // `columns`, unless the table declares its own. Empty for other tables.
  std::string row_end;
  unsigned hash_keys = 0;  // MariaDB's long unique keys each log a hidden column.
  DeclaredPtr declared;    // Null unless DDL can be applied to it.

  // The same table, as its rows have it.
  [[nodiscard]] TableSchema schema() const;
  // Whether rows would come out the same under either.
  [[nodiscard]] bool reads_like(const TableDefinition& other) const;
  // For one that does.
  [[nodiscard]] bool has_more_labels(const TableDefinition& other) const;
};

// Throws DecodeError for a type that the log cannot hold. Text of an unknown charset counts as
// UTF-8.
[[nodiscard]] TableDefinition define_table(const TableName& name, DeclaredPtr declared);

// Gives `read`, which is from a catalog, the declaration in the text of its SHOW CREATE TABLE; but
// only if the two agree.
void declare_table(TableDefinition& read, Bytes create_table);

}  // namespace tailrace::mysql
