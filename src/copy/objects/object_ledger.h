#pragma once

#include <map>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::migrate {

// What a copy has made on its target besides tables, or is about to: `tailrace.copy_objects`. DDL
// commits by itself, so an entry is stored before its statement runs, and removed after its
// undoing. The table is made at the first `put`.
class ObjectLedger {
 public:
  struct Key {
    std::string kind;  // An object's, or one of those below.
    TableName name;
    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    std::string wanted;  // A digest of what was sent.
    std::string shown;   // A digest of what the target then showed. Empty until it has.
  };
  using Entries = std::map<Key, Entry>;

  // The table that triggers are rehearsed on.
  static constexpr const char* rehearsal = "rehearsal";
  // A database with a borrowed collation. `wanted` is its own.
  static constexpr const char* collation = "collation";
  // An event to enable once the cutover stands.
  static constexpr const char* start = "start";

  explicit ObjectLedger(std::uint64_t job_id) : job_id_{job_id} {}

  void load(mysql::Connection& target);
  void put(mysql::Connection& target, const Entries& entries);
  void remove(mysql::Connection& target, const Key& key);

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] std::vector<TableName> names_of(std::string_view kind) const;

 private:
  std::uint64_t job_id_;
  Entries entries_;
  bool has_table_ = false;
};

}  // namespace tailrace::migrate
