#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "connectors/mysql/ddl/foreign_key.h"

// A table as its DDL has declared it: all that decides how its rows read, and what later DDL makes
// of it. Collations, comments, checks and partitions decide neither, and are not kept.
namespace tailrace::mysql {

// DDL that we do not know, or that does not fit the definition. The cause quotes no string.
class CannotFollow : public Error {
 public:
  using Error::Error;
};

struct DeclaredColumn {
  enum class Default : std::uint8_t { none, literal, now, expression, unknown };

  unsigned id = 0;  // It outlasts renames, and is never used again in its table.
  std::string name;
  std::string type;     // The catalog's bare word.
  unsigned length = 0;  // Characters of a CHAR or VARCHAR, bits, or the digits of a number.
  unsigned scale = 0;   // Digits after the point, of a number or of seconds.
  bool is_unsigned = false;
  std::string charset;              // Of text and labels. Empty if it is unknown.
  std::vector<std::string> labels;  // In UTF-8, unless the charset is binary.
  std::set<std::size_t> doubtful_labels;
  bool not_null = false;
  Default default_kind = Default::none;
  std::string default_text;  // As written, and not converted to the column's type.
  bool is_set_on_update = false;
  std::string generated;  // Its expression.
  bool is_auto_increment = false;
  bool is_json = false;  // MariaDB's text with a check of json_valid.

  // For TINYTEXT and TINYBLOB up to LONGTEXT and LONGBLOB: 1 to 4. Otherwise 0.
  [[nodiscard]] unsigned blob_size() const;
  [[nodiscard]] bool is_text() const {
    return type == "char" || type == "varchar" || type.ends_with("text");
  }
  [[nodiscard]] bool is_string() const {
    return is_text() || type.ends_with("binary") || type.ends_with("blob");
  }
  [[nodiscard]] bool is_geometry() const {
    return type.starts_with("geometry") || type.ends_with("point") ||
           type.ends_with("linestring") || type.ends_with("polygon");
  }
  [[nodiscard]] bool has_labels() const { return type == "enum" || type == "set"; }
  // Of an ENUM's or a SET's value.
  [[nodiscard]] unsigned label_bytes() const;
  // 0 if the charset is unknown.
  [[nodiscard]] unsigned bytes_per_character(Flavor flavor) const;
  friend bool operator==(const DeclaredColumn&, const DeclaredColumn&) = default;
};

struct DeclaredIndex {
  enum class Kind : std::uint8_t { plain, primary, unique, fulltext, spatial };
  struct Part {
    std::string column;  // Empty for an expression.
    unsigned prefix = 0;
    bool is_descending = false;

    friend bool operator==(const Part&, const Part&) = default;
  };

  std::string name;
  Kind kind = Kind::plain;
  std::vector<Part> parts;
  bool is_implicit = false;  // Made for a foreign key. It goes when another index covers that.
  bool is_hash = false;      // MariaDB's USING HASH, or its long unique key.

  [[nodiscard]] bool is_unique() const { return kind == Kind::primary || kind == Kind::unique; }
  friend bool operator==(const DeclaredIndex&, const DeclaredIndex&) = default;
};

struct DeclaredTable {
  Flavor flavor = Flavor::mysql;
  std::string charset;  // For new columns. Empty if it is unknown.
  std::string engine;   // In lower case. Empty if no statement has named it.
  std::vector<DeclaredColumn> columns;
  std::vector<DeclaredIndex> indexes;  // Unique ones are in the server's order.
  std::vector<ForeignKey> foreign_keys;
  std::string row_end;  // As in TableDefinition.
  unsigned last_id = 0;
  // DDL has named an index or a foreign key that we did not have, so one may be too many.
  bool has_doubtful_keys = false;
  // Only of an online schema change's working table: the names of the columns that it was created
  // with, by their ids from 1. They are those of the table that it will replace.
  std::vector<std::string> first_names;

  [[nodiscard]] const DeclaredColumn* find(std::string_view column) const;
  // The primary key, or the unique key that stands in for it, without `row_end`.
  [[nodiscard]] std::vector<std::size_t> key() const;
  [[nodiscard]] bool has_unknown_charset() const;
  friend bool operator==(const DeclaredTable&, const DeclaredTable&) = default;
};

using DeclaredPtr = std::shared_ptr<const DeclaredTable>;

// Names of columns, indexes and constraints ignore letter case.
[[nodiscard]] bool is_same_name(std::string_view a, std::string_view b);

// The first of `items` with that `name`.
[[nodiscard]] auto find_named(auto& items, std::string_view name) {
  auto item = items.begin();
  while (item != items.end() && !is_same_name(item->name, name)) ++item;
  return item;
}
[[nodiscard]] bool has_named(const auto& items, std::string_view name) {
  return find_named(items, name) != items.end();
}

}  // namespace tailrace::mysql
