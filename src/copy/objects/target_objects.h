#pragma once

#include "copy/objects/object_catalog.h"
#include "copy/objects/object_plan.h"
#include "copy/objects/object_session.h"

namespace tailrace::migrate {

// The target's objects during one turn of a session. It changes only those that the ledger lists.
// Names are the target's. Calls throw as a Connection does.
class TargetObjects {
 public:
  enum class State {
    missing,
    current,   // Ours, and as it is wanted.
    outdated,  // Ours.
    alike,     // Another's, and as it is wanted.
    different  // Another's.
  };

  explicit TargetObjects(ObjectSession& session);

  [[nodiscard]] ObjectSession& session() { return session_; }
  // As of the turn's first look at that database. Null if there is none.
  [[nodiscard]] StoredObject* find(const ObjectId& id);
  [[nodiscard]] bool has_table(const TableName& name);
  [[nodiscard]] State state_of(const StoredObject& copy);
  // Those in the ledger, the last to be made first.
  [[nodiscard]] std::vector<ObjectId> ours() const;

  // Makes it, and its database, unless it is as wanted. Not for a trigger.
  void put(const StoredObject& copy, const ObjectPlan& plan);
  // Whether somebody has changed one of ours since.
  [[nodiscard]] bool is_touched(const ObjectId& id);
  void drop(const ObjectId& id);
  void forget(const ObjectId& id);

  // Creates one table's triggers on an empty table like it, which it then drops. Blocks those that
  // the target refuses.
  void rehearse(const std::vector<PlannedObject*>& triggers);
  // Only while nothing applies rows. Also notes which events are to start.
  void create_triggers(const ObjectPlan& plan);
  // Undoes the two above, however far they came.
  void withdraw();
  void start_event(const TableName& name);

 private:
  [[nodiscard]] DatabaseContents& contents(const std::string& database);
  [[nodiscard]] std::string shown_digest(StoredObject object);
  [[nodiscard]] bool is_same_name(const std::string& a, const std::string& b) const;
  void drop_rehearsal_tables();

  ObjectSession& session_;
  bool ignores_case_;
  std::map<std::string, DatabaseContents> contents_;
};

// Blocks each object that is known not to work on the target, and notes what changes for others.
// Writes nothing.
void check_objects(ObjectPlan& plan, mysql::Connection& source, TargetObjects& target,
                   const CopyOptions& options);
void block_for_definer(PlannedObject& object);

}  // namespace tailrace::migrate
