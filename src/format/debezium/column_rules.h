#pragma once

#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "change/table_filter.h"
#include "format/debezium/node.h"
#include "format/java/java_pattern.h"

namespace tailrace::debezium {

// One of column.truncate.to.N.chars, column.mask.with.N.chars and column.mask.hash.*.
class Mask {
 public:
  // Nothing if `name` is no such setting. Throws UsageError, which never holds a salt.
  [[nodiscard]] static std::optional<Mask> read(const std::string& name, Settings& settings,
                                                const Properties& secrets);

  // Puts it on a column's node. Throws Error for a column whose type Debezium would let through, or
  // whose schema we could not tell.
  void fit(const std::string& full_name, const Column& column, bool has_schemas, Node& node) const;
  // The result may be in `room`. Sets `half_pair` as Values describes it.
  [[nodiscard]] Value apply(const Column& column, const Value& value, std::string& room,
                            char16_t& half_pair) const;

 private:
  friend class ColumnRules;
  enum class Kind { truncate, stars, hash_of_object, hash_of_text };

  std::string name_;
  Kind kind_ = Kind::truncate;
  std::size_t length_ = 0;
  std::string algorithm_;
  std::optional<std::string> salt_;
  std::vector<std::string> expressions_;
  java::NameList columns_;
};

// Where the salt starts in a setting's name, or npos.
[[nodiscard]] std::size_t salt_position(std::string_view name);

// The settings that choose, key and mask a table's columns.
class ColumnRules {
 public:
  // Throws UsageError.
  ColumnRules(Settings& settings, const Properties& secrets);

  [[nodiscard]] std::vector<std::size_t> key_of(const TableSchema& schema) const;
  [[nodiscard]] bool is_listed(const TableName& table, const std::string& column) const;
  // Puts the column's mask, if it has one, on its node. Throws Error.
  void mask(const TableName& table, const Column& column, bool has_schemas, Node& node) const;

  // Whether a mask or the exclude list names the column; and patterns that say the same, by which
  // the feed guards it against renames.
  [[nodiscard]] bool conceals(const TableName& table, const std::string& column) const;
  [[nodiscard]] const std::vector<ColumnPattern>& concealed() const { return concealed_; }

 private:
  void conceal(const std::vector<std::string>& expressions, std::string_view setting);

  java::NameList included_;
  java::NameList excluded_;
  std::vector<java::NameList> key_parts_;
  std::vector<Mask> masks_;
  std::vector<ColumnPattern> concealed_;
};

}  // namespace tailrace::debezium
