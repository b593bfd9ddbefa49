#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/binlog/events/event.h"
#include "connectors/mysql/client/table_definition.h"

// TABLE_MAP_EVENT. Parsers throw DecodeError.
namespace tailrace::mysql::binlog {

// A column as the map describes it. What is optional depends on binlog_row_metadata.
struct MappedColumn {
  FieldType type{};  // ENUM and SET are told from CHAR, and COMPRESSED is a flag.
  bool compressed = false;
  // The most bytes of a CHAR or VARCHAR; the bytes of an ENUM or SET, or of a blob's length;
  // the bits of a BIT; the precision of a DECIMAL.
  unsigned width = 0;
  unsigned scale = 0;  // Digits after the point, of a DECIMAL or of seconds.
  bool is_nullable = true;

  std::string name;
  std::optional<bool> is_unsigned;
  std::optional<Charset> charset;
  std::vector<std::string> labels;
};

struct TableMap {
  TableName name;
  Flavor flavor = Flavor::mysql;
  std::vector<MappedColumn> columns;
  std::vector<std::size_t> key;
  bool is_full = false;  // Logged under binlog_row_metadata=FULL.
};

// The parts of the event that can be told without parsing the columns.
struct TableMapHead {
  std::uint64_t table_id = 0;  // A server gives a new one each time that it loads the definition.
  // On MySQL: a foreign key references one of the statement's tables.
  bool is_referenced = false;
  Bytes description;  // All after the id and the flags: equal bytes mean an equal TableMap.
  Bytes names;        // The start of `description`: equal bytes mean the same table.
};

[[nodiscard]] TableMapHead parse_table_map_head(Bytes body);
[[nodiscard]] TableName parse_table_name(Bytes description);
[[nodiscard]] TableMap parse_table_map(Bytes description, const LogFormat& format);

// The type as the catalog would declare it, except that every kind of geometry is `geometry`.
[[nodiscard]] Declaration declaration_of(ColumnType type, const MappedColumn& mapped);

}  // namespace tailrace::mysql::binlog
