#pragma once

#include <array>
#include <string>
#include <string_view>

#include "change/table_schema.h"

namespace tailrace::migrate {

// In the order of their creation.
enum class ObjectKind {
  sequence,
  package,
  package_body,
  function,
  procedure,
  view,
  trigger,
  event
};

inline constexpr std::array<std::string_view, 8> object_kind_names{
    "sequence", "package", "package body", "function", "procedure", "view", "trigger", "event"};

// Also its keywords in SQL.
[[nodiscard]] inline std::string name_of(ObjectKind kind) {
  return std::string{object_kind_names.at(static_cast<std::size_t>(kind))};
}

[[nodiscard]] inline bool is_routine(ObjectKind kind) {
  return kind >= ObjectKind::package && kind <= ObjectKind::procedure;
}

// Such an object takes a name from among the tables'.
[[nodiscard]] inline bool is_like_table(ObjectKind kind) {
  return kind == ObjectKind::sequence || kind == ObjectKind::view;
}

struct ObjectId {
  ObjectKind kind = ObjectKind::view;
  TableName name;

  [[nodiscard]] std::string text() const { return "the " + name_of(kind) + " " + name.text(); }
  auto operator<=>(const ObjectId&) const = default;
};

// The settings that a server saves with an object, and runs it under. Empty where it saves none.
struct ObjectContext {
  std::string sql_mode;
  std::string client_charset;
  std::string collation;
  std::string database_collation;
  std::string time_zone;

  bool operator==(const ObjectContext&) const = default;
};

// What a database holds besides its tables.
struct StoredObject {
  enum class Status { disabled, enabled, disabled_on_replica };

  ObjectId id;
  std::string sql;  // Its CREATE statement, in UTF-8. Empty if it is hidden from this user.
  ObjectContext context;
  std::string definer;  // Quoted.
  bool runs_as_definer = false;

  std::string table;           // Of a trigger.
  bool is_undeclared = false;  // A function that is not DETERMINISTIC, NO SQL or READS SQL DATA.
  bool is_broken = false;      // A view that names what is no longer there.
  Status status = Status::disabled;  // Of an event.
  bool is_over = false;              // An event with no run left.
  bool is_preserved = false;         // An event that is kept when it is over.
};

}  // namespace tailrace::migrate
