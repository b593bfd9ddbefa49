#pragma once

#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "change/table_schema.h"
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
  // Each shows less than those before it.
  enum class Kind { truncate, hash_of_object, hash_of_text, stars };

  std::string name_;
  Kind kind_ = Kind::truncate;
  std::size_t length_ = 0;
  std::string algorithm_;
  std::optional<std::string> salt_;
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
  // This and `mask` go by the column's former names too.
  [[nodiscard]] bool is_listed(const TableName& table, const Column& column) const;
  // Puts the column's mask, if it has one, on its node. Throws Error.
  void mask(const TableName& table, const Column& column, bool has_schemas, Node& node) const;

  // Whether a mask or the exclude list names the column.
  [[nodiscard]] bool conceals(const TableName& table, std::string_view column) const;
  [[nodiscard]] bool conceals_any() const { return !excluded_.empty() || !masks_.empty(); }

 private:
  [[nodiscard]] const Mask* mask_of(const std::string& full_name) const;

  java::NameList included_;
  java::NameList excluded_;
  std::vector<java::NameList> key_parts_;
  std::vector<Mask> masks_;
};

}  // namespace tailrace::debezium
