#pragma once

#include "copy/known_definitions.h"
#include "copy/live_check.h"
#include "copy/target_log.h"

namespace tailrace::migrate {

// Notices what others do to the copies on the target, which takes back their verification. Tables
// go by the source's names. Used from one thread. After any Error it can go on.
class TargetGuard {
 public:
  // All of these outlive it.
  TargetGuard(const CopyOptions& options, Sides& sides, KnownDefinitions& definitions,
              std::uint64_t job_id, LiveCheck& check);

  // Stores the definitions of the tables that have none stored.
  void note_definitions(const std::vector<TableName>& tables);
  // Reads on in the target's binlog. False if the deadline came before its end. Throws WrongTarget.
  [[nodiscard]] bool read_log(const std::vector<TableName>& tables, Deadline deadline);
  // Throws WrongTarget if a definition is not the stored one.
  void require_definitions(const std::vector<TableName>& tables);
  // Runs DDL of our own on the table's copy.
  void run_ddl(const TableName& table, const std::string& sql);
  // Every check, once writes are stopped and verified. Returns and throws as `read_log` does.
  [[nodiscard]] bool require_untouched(const std::vector<TableName>& tables, Deadline deadline);

  // Whether a comparison holds until the binlog says otherwise.
  [[nodiscard]] bool relies_on_log() const {
    return options_.trusts_target_log && log_.doubt().empty();
  }
  // How much of the pause to spend on comparing whole tables once more.
  [[nodiscard]] Duration comparison_budget() const;

 private:
  void refuse_written(const std::set<TableName>& tables);
  [[nodiscard]] std::vector<TableName> copies_of(const std::vector<TableName>& tables) const;

  const CopyOptions& options_;
  Sides& sides_;
  KnownDefinitions& definitions_;
  LiveCheck& check_;
  TargetLog log_;
  bool has_read_ = false;
  bool has_doubted_ = false;
};

}  // namespace tailrace::migrate
