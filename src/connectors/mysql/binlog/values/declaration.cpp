#include "connectors/mysql/binlog/events/table_map.h"

namespace tailrace::mysql::binlog {
namespace {

std::string integer_word(FieldType type) {
  switch (type) {
    case FieldType::tiny: return "tinyint";
    case FieldType::short_int: return "smallint";
    case FieldType::int24: return "mediumint";
    case FieldType::long_int: return "int";
    default: return "bigint";
  }
}

std::string string_word(const MappedColumn& mapped, const std::string& small,
                        const std::string& large) {
  if (mapped.type == FieldType::string) return small;
  if (mapped.type == FieldType::varchar) return "var" + small;
  switch (mapped.width) {
    case 1: return "tiny" + large;
    case 2: return large;
    case 3: return "medium" + large;
    default: return "long" + large;
  }
}

std::string word_of(ColumnType type, const MappedColumn& mapped) {
  switch (type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer: return integer_word(mapped.type);
    case ColumnType::text: return string_word(mapped, "char", "text");
    case ColumnType::binary: return string_word(mapped, "binary", "blob");
    case ColumnType::year: return "year";
    case ColumnType::bit: return "bit";
    case ColumnType::float32: return "float";
    case ColumnType::float64: return "double";
    case ColumnType::decimal: return "decimal";
    case ColumnType::enumeration: return "enum";
    case ColumnType::set: return "set";
    case ColumnType::date: return "date";
    case ColumnType::time: return "time";
    case ColumnType::datetime: return "datetime";
    case ColumnType::timestamp: return "timestamp";
    case ColumnType::json: return "json";
    case ColumnType::geometry: return "geometry";
    case ColumnType::vector: return "vector";
    case ColumnType::uuid: return "uuid";
    case ColumnType::inet4: return "inet4";
    case ColumnType::inet6: return "inet6";
  }
  __builtin_unreachable();
}

}  // namespace

Declaration declaration_of(ColumnType type, const MappedColumn& mapped) {
  return {.type = word_of(type, mapped),
          .is_unsigned = type == ColumnType::unsigned_integer,
          .is_nullable = mapped.is_nullable,
          .precision = type == ColumnType::decimal ? mapped.width : 0,
          .scale = mapped.scale};
}

}  // namespace tailrace::mysql::binlog
