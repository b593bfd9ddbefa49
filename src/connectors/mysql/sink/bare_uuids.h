#pragma once

#include <string>
#include <vector>

#include "change/change.h"

// MySQL has no UUID type. Django keeps one there as 32 hex digits, without dashes, so that is how
// a UUID goes into a CHAR(32).
namespace tailrace::mysql {

[[nodiscard]] bool holds_bare_uuids(const Column& on_target);
// Whether `from` is a UUID column, and its copy in that table is such a one.
[[nodiscard]] bool loses_dashes(const Column& from, const TableSchema& on_target);
// Whether a UUID with its dashes is anywhere in it.
[[nodiscard]] bool has_dashed_uuid(Bytes text);

// Gives a table's rows as if the source had such columns too.
class BareUuids {
 public:
  explicit BareUuids(const TableSchema& on_target);

  [[nodiscard]] SchemaPtr of(const SchemaPtr& schema);
  // Each result is valid until the next call.
  [[nodiscard]] Row of(const SchemaPtr& schema, Row row);
  [[nodiscard]] const Change& of(const Change& change);

 private:
  struct Room {
    std::vector<Value> values;
    std::string digits;
  };

  void switch_to(const SchemaPtr& schema);
  [[nodiscard]] Row convert(Row row, Room& room) const;

  TableSchema bare_;  // Only the target's columns that may hold them.
  SchemaPtr given_;
  SchemaPtr converted_;
  std::vector<std::size_t> indexes_;
  Room before_;
  Room after_;
  Change change_;
};

}  // namespace tailrace::mysql
