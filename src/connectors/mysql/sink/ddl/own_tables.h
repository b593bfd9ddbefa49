#pragma once

#include <set>

#include "connectors/mysql/sink/target.h"

namespace tailrace::mysql {

// `tailrace.tables` on a target lists the tables that a job has made there, each with a digest of
// what the job's last DDL left. Only such a table, unchanged since, may be dropped and made anew:
// any other has a definition that someone chose. Names are the source's.
class OwnTables {
 public:
  // `target` and `connection` outlive it.
  OwnTables(const Target& target, Connection& connection, std::uint64_t job_id);

  [[nodiscard]] bool has(const TableName& table);
  // Before DDL of ours: whatever definition the table has is ours, until `record`.
  void expect_ddl(const TableName& table) { write(table, "", false); }
  // Takes the definition that it has now, or forgets a table that is gone. `is_checked` if that is
  // known to be what the source's table calls for.
  void record(const TableName& table, bool is_checked);
  void forget(const TableName& table);

  [[nodiscard]] const std::set<TableName>& unchecked() const { return unchecked_; }

 private:
  [[nodiscard]] std::string row_of(const TableName& table) const;
  [[nodiscard]] std::optional<std::string> digest_of(const TableName& table);
  void write(const TableName& table, const std::string& digest, bool is_checked);

  const Target& target_;
  Connection& connection_;
  std::uint64_t job_id_;
  std::set<TableName> unchecked_;
};

}  // namespace tailrace::mysql
