#pragma once

#include "connectors/mysql/sink/target.h"
#include "copy/objects/object.h"
#include "copy/objects/object_ledger.h"

namespace tailrace::migrate {

// A session on the target that runs statements under objects' saved settings. Calls throw as a
// Connection does.
class ObjectSession {
 public:
  ObjectSession(const mysql::Target& target, std::uint64_t job_id, const std::stop_token& stop);

  // Runs `work` with the ledger loaded, and while no other session of this copy does. DDL outlives
  // a killed client, and holds its lock until it ends, so `work` sees all that an earlier run did.
  void take_turn(const std::function<void()>& work);

  // With our own settings.
  [[nodiscard]] mysql::Connection& connection();
  [[nodiscard]] ObjectLedger& ledger() { return ledger_; }
  [[nodiscard]] std::uint64_t job_id() const { return job_id_; }
  [[nodiscard]] bool is_shared() const { return is_shared_; }  // As Target's.
  [[nodiscard]] Flavor flavor() const { return connection_->flavor(); }

  // Leaves the session with these settings, until `connection` is called.
  mysql::Connection& adopt(const ObjectContext& context);
  // As `read_definition`.
  [[nodiscard]] bool read(StoredObject& object);
  // What the target's parser says to the statement of `copy`. Throws if it refuses the settings.
  [[nodiscard]] std::optional<mysql::SqlError> parse(const StoredObject& copy);
  // Within a turn. `sql` is in UTF-8.
  void run(const std::string& sql, const std::string& database, const ObjectContext& context);
  // Within a turn: gives each database its own collation back, after a crash too.
  void restore_collations();

 private:
  void enter(const std::string& database, const std::string& collation);

  std::unique_ptr<mysql::Connection> connection_;
  bool is_shared_;
  std::uint64_t job_id_;
  std::string any_database_;
  ObjectLedger ledger_;
  std::string settings_;                         // The last SET, unless they are our own.
  std::pair<std::string, std::string> entered_;  // A database, with its collation.
};

}  // namespace tailrace::migrate
