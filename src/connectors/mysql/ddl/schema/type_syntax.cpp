// Types, with each synonym brought to the word that the catalog shows.
#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/ddl/schema/syntax.h"

namespace tailrace::mysql::syntax {
namespace {

constexpr std::uint64_t real_as_float = 1;
constexpr std::uint64_t oracle_mode = 1 << 9;
constexpr std::uint64_t maxdb_mode = 1 << 12;
constexpr std::size_t max_labels = 65'535;
constexpr unsigned float_bits = 24;

constexpr std::string_view plain_types =
    "tinyint smallint mediumint int bigint bit float double decimal char varchar tinytext text "
    "mediumtext longtext binary varbinary tinyblob blob mediumblob longblob enum set date time "
    "datetime timestamp year json geometry point linestring polygon multipoint multilinestring "
    "multipolygon geometrycollection vector uuid inet4 inet6";

constexpr std::pair<std::string_view, std::string_view> type_synonyms[] = {
    {"integer", "int"},         {"int1", "tinyint"},      {"int2", "smallint"},
    {"int3", "mediumint"},      {"int4", "int"},          {"int8", "bigint"},
    {"middleint", "mediumint"}, {"bool", "tinyint"},      {"boolean", "tinyint"},
    {"serial", "bigint"},       {"dec", "decimal"},       {"numeric", "decimal"},
    {"fixed", "decimal"},       {"float4", "float"},      {"float8", "double"},
    {"character", "char"},      {"nchar", "char"},        {"varcharacter", "varchar"},
    {"nvarchar", "varchar"},    {"varchar2", "varchar"},  {"raw", "varbinary"},
    {"clob", "longtext"},       {"sql_tsi_year", "year"}, {"geomcollection", "geometrycollection"},
    {"xmltype", "longtext"}};

std::string take_type_word(SqlTokens& sql) {
  const std::uint64_t mode = sql.context().sql_mode;
  const std::uint64_t mariadb_mode = sql.context().flavor == Flavor::mariadb ? mode : 0;
  const SqlTokens start = sql;
  std::string word = lower_case(take_identifier(sql));
  const auto* synonym =
      std::ranges::find_if(type_synonyms, [&](auto& each) { return each.first == word; });
  if (synonym != std::end(type_synonyms)) word = synonym->second;
  if (word == "char" && sql.accept_any({"VARYING", "VARCHAR", "VARCHARACTER"})) return "varchar";
  if (word == "double") sql.accept("PRECISION");
  if (word == "real") return (mode & real_as_float) != 0 ? "float" : "double";
  if (word == "number") return sql.at('(') ? "decimal" : "double";
  if (word == "long") {
    if (sql.accept("VARBINARY")) return "mediumblob";
    std::ignore = sql.accept_any({"VARCHAR", "VARCHARACTER"}) ||
                  sql.accept_phrase({"CHAR", "VARYING"}) ||
                  sql.accept_phrase({"CHARACTER", "VARYING"});
    return "mediumtext";
  }
  // `mariadb_schema.date` is a date in any mode.
  if (start.at(word)) {
    if ((mariadb_mode & oracle_mode) != 0 && word == "date") return "datetime";
    if ((mariadb_mode & oracle_mode) != 0 && word == "blob" && !sql.at('(')) return "longblob";
    if ((mariadb_mode & maxdb_mode) != 0 && word == "timestamp") return "datetime";
  }
  static const std::vector<std::string_view> known = split(plain_types, ' ');
  if (std::ranges::count(known, word) == 0) unexpected(start);
  return word;
}

std::string take_hex_label(SqlTokens& sql) {
  const SqlTokens start = sql;
  std::string digits = sql.accept("X") ? take_identifier(sql) : "";
  if (start.spelling().starts_with("0x")) digits = take_identifier(sql).substr(2);
  std::optional<std::string> bytes = from_hex(std::string(digits.size() % 2, '0') + digits);
  if (!bytes || sql.spelling().data() == start.spelling().data()) unexpected(start);
  return std::move(*bytes);
}

void read_labels(SqlTokens& sql, ColumnEdit& edit) {
  std::vector<std::string>& labels = edit.column.labels;
  expect(sql, '(');
  do {
    if (labels.size() == max_labels) throw CannotFollow{"a column has over 65,535 labels"};
    if (!sql.at_string()) edit.raw_labels.insert(labels.size());
    labels.push_back(sql.at_string() ? sql.take_string() : take_hex_label(sql));
  } while (sql.accept(','));
  expect(sql, ')');
}

void read_size(SqlTokens& sql, DeclaredColumn& column) {
  std::optional<unsigned> first;
  std::optional<unsigned> second;
  if (sql.accept('(')) {
    first = take_count(sql);
    if (sql.accept(',')) second = take_count(sql);
    expect(sql, ')');
  }
  const std::string type = column.type;
  if (type == "time" || type == "datetime" || type == "timestamp") {
    column.scale = first.value_or(0);
  } else if (type == "decimal") {
    column.scale = second.value_or(0);
    column.length = first.value_or(0) == 0 && column.scale == 0 ? 10 : *first;
  } else if (type == "float" || type == "double") {
    if (!second && first > float_bits) column.type = "double";
    column.length = second ? *first : 0;
    column.scale = second.value_or(0);
  } else if (type == "char" || type == "binary" || type == "bit") {
    column.length = first.value_or(1);
  } else if (column.is_string() || type == "vector") {
    // MariaDB takes TEXT(0) for TEXT.
    const bool is_smallest =
        first == 0U && column.blob_size() != 0 && sql.context().flavor == Flavor::mysql;
    column.length = is_smallest ? 1 : first.value_or(0);
  } else if (type == "year") {
    column.length = first == 2U ? 2 : 0;
  }
}

}  // namespace

void read_type(SqlTokens& sql, ColumnEdit& edit) {
  DeclaredColumn& column = edit.column;
  if (sql.accept("NATIONAL") || sql.at_any({"NCHAR", "NVARCHAR"})) column.charset = "utf8mb3";
  column.type = take_type_word(sql);
  column.has_labels() ? read_labels(sql, edit) : read_size(sql, column);
  if (column.type == "json" && sql.context().flavor == Flavor::mariadb) {
    column.type = "longtext";
    column.charset = "utf8mb4";
    column.is_json = true;
  }
  for (;;) {
    if (sql.accept_any({"UNSIGNED", "ZEROFILL"})) {
      column.is_unsigned = column.type != "year";
    } else if (sql.accept("ASCII")) {
      column.charset = "latin1";
    } else if (sql.accept("UNICODE")) {
      column.charset = "ucs2";
    } else if (sql.accept("BYTE")) {
      column.charset = "binary";
    } else if (sql.accept("COMPRESSED")) {
      if (sql.at('=')) skip_value(sql);
    } else if (!sql.accept_any({"SIGNED", "BINARY"}) && !accept_charset(sql, column.charset)) {
      return;
    }
  }
}

}  // namespace tailrace::mysql::syntax
