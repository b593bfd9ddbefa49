#pragma once

#include <mutex>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/sink/target.h"
#include "feed/store.h"

namespace tailrace::migrate {

// A copy keeps all that it knows on its target, so that it can go on from any machine: the sink
// has the checkpoint, and `tailrace.copies` and `tailrace.copy_definitions` the rest. Safe from any
// thread.
class CopyStore final : public FeedStore {
 public:
  enum class Stage { following, locking, locking_read_only, locking_admins, unlocking, done };
  // Digests of the target's definitions, by the quoted names of the source's tables.
  using Definitions = std::map<std::string, std::string>;

  // `target` outlives it. Throws Error while another process runs this copy.
  CopyStore(const mysql::Target& target, const std::string& identity);

  [[nodiscard]] static std::uint64_t id_of(const std::string& identity);
  // The `stage_source` of a copy that has begun its cutover, or else nothing. Writes nothing.
  [[nodiscard]] static std::string cutover_source(const mysql::Target& target,
                                                  const std::string& identity,
                                                  const std::stop_token& stop);

  [[nodiscard]] Stage stage();
  // The source that the stage was stored for, as mysql::server_of names it.
  [[nodiscard]] std::string stage_source();
  void save_stage(Stage stage, const std::string& source);
  // Stores `unlocking`, and with it that these tables of the target are the application's.
  void hand_over(const std::string& source, const std::vector<TableName>& tables);
  // Undoes `hand_over`: these tables are copies again.
  void take_back(const std::vector<TableName>& tables);
  void start_anew();

  [[nodiscard]] Definitions definitions();
  void save_definitions(const Definitions& definitions);
  // Without a table, forgets every definition.
  void forget_definitions(const std::optional<TableName>& table = {});

  [[nodiscard]] std::uint64_t job_id() const override { return id_; }
  [[nodiscard]] StoredFeed begin_epoch() override;
  // An answer to a pause is stored with the sink's next commit, which follows at once.
  void save_notes(Bytes /*notes*/) override {}
  void save_checkpoint(const StoredCheckpoint& /*checkpoint*/, Bytes /*notes*/) override {}
  void save_pause(Bytes pause, std::string_view message) override;
  void record_decision(std::string_view text) override;

 private:
  [[nodiscard]] mysql::Connection& connection();
  void update(const std::string& assignment);
  [[nodiscard]] std::string update_sql(const std::string& assignment) const;

  const mysql::Target& target_;
  std::uint64_t id_;
  std::mutex mutex_;
  std::unique_ptr<mysql::Connection> connection_;  // Holds the copy's lock.
};

// The table `tailrace.cutovers` on a target lists its tables that a copy has handed over to the
// application. Their rows may be newer than the source's. All names below are the target's.
void ensure_cutover_table(mysql::Connection& target);
void record_cutover(mysql::Connection& target, const std::vector<TableName>& tables);
void forget_cutover(mysql::Connection& target, const std::vector<TableName>& tables);

// Throws Error if the table is listed, or if this user may not see whether it is. A tenant that is
// still being moved may have its own rows repaired, by the `predicate` of that move, and no others.
void require_not_cut_over(mysql::Connection& target, const TableName& table,
                          const std::string& predicate);

}  // namespace tailrace::migrate
