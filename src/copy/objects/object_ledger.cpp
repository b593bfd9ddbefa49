#include "copy/objects/object_ledger.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/progress_table.h"

namespace tailrace::migrate {
namespace {

std::string ledger_key_sql(std::uint64_t job_id, const ObjectLedger::Key& key) {
  return fmt::format("{}, '{}', X'{}', X'{}'", job_id, key.kind, to_hex(key.name.database),
                     to_hex(key.name.table));
}

}  // namespace

void ObjectLedger::load(mysql::Connection& target) {
  entries_.clear();
  has_table_ = mysql::open_table(target, {"tailrace", "copy_objects"}) == mysql::Access::granted;
  if (!has_table_) return;
  for (const auto& row : target.query(fmt::format(
           "SELECT kind, db, name, wanted, shown FROM tailrace.copy_objects WHERE job_id = {}",
           job_id_)))
    entries_[{row[0], {row[1], row[2]}}] = {row[3], row[4]};
}

void ObjectLedger::put(mysql::Connection& target, const Entries& entries) {
  if (entries.empty()) return;
  if (!has_table_) {
    mysql::ensure_own_table(target, "copy_objects",
                            "(job_id BIGINT UNSIGNED, kind VARBINARY(16), db VARBINARY(256), name "
                            "VARBINARY(256), wanted VARBINARY(64) NOT NULL, shown VARBINARY(64) "
                            "NOT NULL, PRIMARY KEY (job_id, kind, db, name))");
    has_table_ = true;
  }
  std::vector<std::string> rows;
  for (const auto& [key, entry] : entries) {
    rows.push_back(fmt::format("({}, X'{}', X'{}')", ledger_key_sql(job_id_, key),
                               to_hex(entry.wanted), to_hex(entry.shown)));
    entries_[key] = entry;
  }
  target.execute("REPLACE INTO tailrace.copy_objects VALUES " + join(rows, ", "));
}

void ObjectLedger::remove(mysql::Connection& target, const Key& key) {
  if (entries_.erase(key) == 0) return;
  target.execute("DELETE FROM tailrace.copy_objects WHERE (job_id, kind, db, name) = (" +
                 ledger_key_sql(job_id_, key) + ")");
}

std::vector<TableName> ObjectLedger::names_of(std::string_view kind) const {
  std::vector<TableName> names;
  for (const auto& [key, entry] : entries_) {
    if (key.kind == kind) names.push_back(key.name);
  }
  return names;
}

}  // namespace tailrace::migrate
