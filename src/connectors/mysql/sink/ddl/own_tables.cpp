#include "connectors/mysql/sink/ddl/own_tables.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/sink/progress_table.h"

namespace tailrace::mysql {

OwnTables::OwnTables(const Target& target, Connection& connection, std::uint64_t job_id)
    : target_{target}, connection_{connection}, job_id_{job_id} {
  ensure_own_table(connection, "tables",
                   "(job_id BIGINT UNSIGNED, source_database VARBINARY(256), source_table "
                   "VARBINARY(256), digest VARBINARY(64) NOT NULL, is_checked BOOL NOT NULL, "
                   "PRIMARY KEY (job_id, source_database, source_table))");
  for (const auto& row : connection.query(
           fmt::format("SELECT source_database, source_table FROM tailrace.tables WHERE job_id = "
                       "{} AND NOT is_checked",
                       job_id))) {
    unchecked_.insert({row[0], row[1]});
  }
}

std::string OwnTables::row_of(const TableName& table) const {
  return fmt::format(
      " FROM tailrace.tables WHERE job_id = {} AND source_database = X'{}' AND source_table = "
      "X'{}'",
      job_id_, to_hex(table.database), to_hex(table.table));
}

// Constraints are left out: DDL on a parent changes its children's, and MySQL respells checks.
std::optional<std::string> OwnTables::digest_of(const TableName& table) {
  const std::optional<ShownTable> shown = show_table(connection_, target_.renames.of(table));
  if (!shown) return std::nullopt;
  std::string kept;
  for (const std::string_view line : split(shown->text, '\n')) {
    if (!line.starts_with("  CONSTRAINT ")) kept += line;
  }
  return sha256_hex(kept);
}

bool OwnTables::has(const TableName& table) {
  const Rows stored = connection_.query("SELECT digest" + row_of(table));
  return !stored.empty() && (stored[0][0].empty() || stored[0][0] == digest_of(table));
}

void OwnTables::record(const TableName& table, bool is_checked) {
  const std::optional<std::string> digest = digest_of(table);
  digest ? write(table, *digest, is_checked) : forget(table);
}

void OwnTables::forget(const TableName& table) {
  connection_.execute("DELETE" + row_of(table));
  unchecked_.erase(table);
}

void OwnTables::write(const TableName& table, const std::string& digest, bool is_checked) {
  connection_.execute(
      fmt::format("REPLACE INTO tailrace.tables VALUES ({}, X'{}', X'{}', '{}', {})", job_id_,
                  to_hex(table.database), to_hex(table.table), digest, is_checked));
  if (is_checked) {
    unchecked_.erase(table);
  } else {
    unchecked_.insert(table);
  }
}

}  // namespace tailrace::mysql
