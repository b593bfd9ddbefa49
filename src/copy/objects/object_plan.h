#pragma once

#include "connectors/mysql/client/grants.h"
#include "copy/copy_options.h"
#include "copy/objects/object_text.h"

namespace tailrace::migrate {

struct PlannedObject {
  StoredObject source;
  StoredObject copy;  // Unless it moves, only its `id` counts.
  BodyNames names;
  std::string stays;     // Why it does. Empty for one that is to move.
  bool is_left = false;  // By --leave.
  std::optional<Error> blocker;
  std::vector<std::string> notes;  // What may work differently on the target.

  [[nodiscard]] bool moves() const { return stays.empty() && !blocker && !copy.sql.empty(); }
  // Keeps the first reason. Leaving the object is always another way out.
  void block(std::string_view why, const std::string& fix);
};

// What becomes of the objects that the source has at one moment.
struct ObjectPlan {
  std::vector<PlannedObject> objects;  // By kind, and each table's triggers in their order.
  std::optional<Error> hidden;         // A grant is missing, so there may be more.
  std::optional<Error> online_change;  // One is under way, and would be cut in two.
  std::vector<std::string> notes;
  ObjectNames names;
  std::vector<ObjectId> unread;                   // Known to be there, but not listed above.
  std::map<std::string, std::string> collations;  // Of the databases, by the target's names.

  // Those that have one fix are told as one.
  [[nodiscard]] std::vector<Error> blockers() const;
};

// A new session on the source, which plans what to do with its objects.
class SourceObjects {
 public:
  // `options` outlives it, and its filter has been prepared.
  SourceObjects(const CopyOptions& options, const mysql::ServerAddress& address,
                mysql::Connection& target, const std::stop_token& stop);

  [[nodiscard]] mysql::Connection& connection() { return server_; }
  // Without the checks that need the target.
  [[nodiscard]] ObjectPlan plan();

 private:
  void list(const std::string& database, ObjectPlan& plan);
  void read(PlannedObject& object, const ObjectPlan& plan);
  void add_what_is_needed(ObjectPlan& plan);
  // object_uuids.cpp
  void block_dashed_uuids(ObjectPlan& plan);
  void ask_primary_for_status(ObjectPlan& plan);
  [[nodiscard]] bool is_whole(const std::string& database) const;

  const CopyOptions& options_;
  std::stop_token stop_;
  mysql::Connection server_;
  mysql::Grants grants_;
  mysql::Dialect dialect_;
  Flavor target_flavor_;
  bool is_target_;  // Both are one server.
  std::string definer_;
};

// An Error that names the grants without which `plan` may lack something. Adds to `plan.unread`.
[[nodiscard]] std::optional<Error> find_hidden(mysql::Connection& source,
                                               const mysql::Grants& grants,
                                               const CopyOptions& options, ObjectPlan& plan);

}  // namespace tailrace::migrate
