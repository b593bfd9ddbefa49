#include "connectors/mysql/binlog/events/table_map.h"

#include <fmt/core.h>

#include "base/byte_reader.h"
#include "base/error.h"
#include "connectors/mysql/binlog/values/collation.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_columns = 8192;  // Twice what either server allows.

using Columns = std::vector<MappedColumn*>;

Bytes read_name(ByteReader& reader) {
  const Bytes name = reader.bytes(reader.u8());
  reader.skip(1);
  return name;
}

// CHAR, ENUM and SET share a type code. The first byte is the real type, except that bits 4 and 5
// are inverted to hold bits 8 and 9 of the length in the second.
void read_string_metadata(ByteReader& metadata, MappedColumn& column) {
  const unsigned first = metadata.u8();
  column.type = static_cast<FieldType>(first | 0x30);
  column.width = metadata.u8() + (((first & 0x30) ^ 0x30) << 4);
  if (column.type != FieldType::string && column.type != FieldType::enumeration &&
      column.type != FieldType::set) {
    throw DecodeError{fmt::format("a column has the unknown string type {}", first)};
  }
}

MappedColumn read_column(FieldType type, ByteReader& metadata, std::size_t index) {
  using enum FieldType;
  MappedColumn column{.type = type};
  if (type == blob_compressed || type == varchar_compressed) {
    column = {.type = type == blob_compressed ? blob : varchar, .compressed = true};
  }
  switch (column.type) {
    case tiny:
    case short_int:
    case int24:
    case long_int:
    case long_long:
    case date:
    case year: break;
    case float32:
    case float64:
    case blob:
    case json:
    case geometry:
    case vector: column.width = metadata.u8(); break;
    case timestamp:
    case datetime:
    case time: column.scale = metadata.u8(); break;
    case varchar: column.width = metadata.u16le(); break;
    case decimal:
      column.width = metadata.u8();
      column.scale = metadata.u8();
      break;
    case bit:
      column.width = metadata.u8();
      column.width += 8 * metadata.u8();
      break;
    case string: read_string_metadata(metadata, column); break;
    case old_timestamp:
    case old_time:
    case old_datetime:
      throw DecodeError{
          fmt::format("column {} has the old temporal format (mariadb-5.3), whose width the "
                      "binlog does not give",
                      index + 1),
          Fix{"with mysql56_temporal_format=ON, rebuild the table: ALTER TABLE ... FORCE"}};
    default:
      throw DecodeError{
          fmt::format("column {} has the unknown type {}", index + 1, static_cast<unsigned>(type)),
          Fix{"leave the table out with exclude_tables"}};
  }
  return column;
}

// Each optional field describes only some columns, and which ones depends on the server.
struct ColumnGroups {
  Columns numbers, texts, enums, sets, labelled;

  ColumnGroups(TableMap& map, const LogFormat& format) {
    using enum FieldType;
    const bool mariadb = format.flavor == Flavor::mariadb;
    for (MappedColumn& column : map.columns) {
      switch (column.type) {
        case year:
          if (mariadb || format.version >= 80022) numbers.push_back(&column);
          break;
        case tiny:
        case short_int:
        case int24:
        case long_int:
        case long_long:
        case float32:
        case float64:
        case decimal: numbers.push_back(&column); break;
        case geometry:
          if (mariadb) texts.push_back(&column);
          break;
        case string:
        case varchar:
        case blob:
        case vector: texts.push_back(&column); break;
        case enumeration:
        case set:
          (column.type == set ? sets : enums).push_back(&column);
          labelled.push_back(&column);
          break;
        default: break;
      }
    }
  }
};

std::size_t read_index(ByteReader& field, std::size_t count) {
  const std::uint64_t index = field.packed();
  if (index >= count) {
    throw DecodeError{fmt::format("the table map refers to column {} of {}", index + 1, count)};
  }
  return index;
}

Charset read_charset(ByteReader& field, Flavor flavor) {
  const std::uint64_t id = field.packed();
  if (const auto charset = charset_of_collation(id, flavor)) return *charset;
  throw DecodeError{fmt::format("a column has the unknown collation {}", id),
                    Fix{"leave the table out with exclude_tables"}};
}

void read_signedness(ByteReader& field, const Columns& columns) {
  const Bytes bits = field.bytes((columns.size() + 7) / 8);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i]->is_unsigned = (bits[i / 8] & (0x80 >> i % 8)) != 0;
  }
}

void read_default_charset(ByteReader& field, const Columns& columns, Flavor flavor) {
  const Charset usual = read_charset(field, flavor);
  for (MappedColumn* column : columns) column->charset = usual;
  while (!field.empty()) {
    MappedColumn* exception = columns[read_index(field, columns.size())];
    exception->charset = read_charset(field, flavor);
  }
}

void read_charsets(ByteReader& field, const Columns& columns, Flavor flavor) {
  for (MappedColumn* column : columns) column->charset = read_charset(field, flavor);
}

void read_labels(ByteReader& field, const Columns& columns) {
  for (MappedColumn* column : columns) {
    for (std::uint64_t count = field.packed(); count > 0; --count) {
      column->labels.emplace_back(field.packed_bytes());
    }
  }
}

// (type, packed length, value) in any order; Optional_metadata_field_type in MySQL's rows_event.h.
void read_optional_metadata(ByteReader reader, TableMap& map, const LogFormat& format) {
  const ColumnGroups groups{map, format};
  while (!reader.empty()) {
    const unsigned type = reader.u8();
    ByteReader field{reader.packed_bytes()};
    switch (type) {
      case 1: read_signedness(field, groups.numbers); break;
      case 2: read_default_charset(field, groups.texts, format.flavor); break;
      case 3: read_charsets(field, groups.texts, format.flavor); break;
      case 4:
        for (MappedColumn& column : map.columns) column.name = field.packed_bytes();
        map.is_full = true;
        break;
      case 5: read_labels(field, groups.sets); break;
      case 6: read_labels(field, groups.enums); break;
      case 8:
      case 9:
        while (!field.empty()) {
          map.key.push_back(read_index(field, map.columns.size()));
          if (type == 9) field.packed();  // The length of a prefix.
        }
        break;
      case 10: read_default_charset(field, groups.labelled, format.flavor); break;
      case 11: read_charsets(field, groups.labelled, format.flavor); break;
      default: continue;
    }
    // Entries left over would mean that we counted other columns than the server did.
    if (!field.empty()) {
      throw DecodeError{fmt::format("field {} of the table map describes too many columns", type)};
    }
  }
}

}  // namespace

// TABLE_MAP_EVENT body (Table_map_event in MySQL's rows_event.h):
//
//   size     field
//   6        table id
//   2        flags
//   1+n+1    database name: length, bytes, NUL
//   1+n+1    table name
//   packed   number of columns, then a type byte for each
//   packed   length of the types' metadata, then that
//   (n+7)/8  which columns may be NULL
//   rest     optional metadata
TableMapHead parse_table_map_head(Bytes body) {
  ByteReader reader{body};
  const std::uint64_t table_id = reader.uint_le(6);
  const bool is_referenced = (reader.u16le() & 2) != 0;
  const Bytes description = reader.rest();
  ByteReader names{description};
  read_name(names);
  read_name(names);
  return {table_id, is_referenced, description,
          description.substr(0, description.size() - names.remaining())};
}

TableName parse_table_name(Bytes description) {
  ByteReader reader{description};
  return {std::string{read_name(reader)}, std::string{read_name(reader)}};
}

TableMap parse_table_map(Bytes description, const LogFormat& format) {
  ByteReader reader{description};
  TableMap map{.name = {std::string{read_name(reader)}, std::string{read_name(reader)}},
               .flavor = format.flavor};
  const Bytes types = reader.packed_bytes();
  if (types.empty() || types.size() > max_columns) {
    throw DecodeError{fmt::format("the table map has {} columns; there must be 1 to {}",
                                  types.size(), max_columns)};
  }
  ByteReader metadata{reader.packed_bytes()};
  for (const char type : types) {
    map.columns.push_back(read_column(static_cast<FieldType>(type), metadata, map.columns.size()));
  }
  const Bytes nullable = reader.bytes((types.size() + 7) / 8);
  for (std::size_t i = 0; i < types.size(); ++i) {
    map.columns[i].is_nullable = (nullable[i / 8] & (1 << i % 8)) != 0;
  }
  read_optional_metadata(reader, map, format);
  return map;
}

}  // namespace tailrace::mysql::binlog
