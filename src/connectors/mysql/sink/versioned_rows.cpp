#include "connectors/mysql/sink/versioned_rows.h"

#include <fmt/core.h>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/sink/batch.h"
#include "feed/sink.h"

namespace tailrace::mysql {

VersionedPlan::VersionedPlan(const TableSchema& schema, TargetTable target)
    : end{find_row_end(schema).value()} {
  TableSchema plain = schema;
  plain.columns[end].declared.type = "timestamp";
  std::erase(plain.key, end);
  TableDescription& to = target.description;
  const std::optional<Period> period = period_of(to.create_table);
  if (!period) {
    // A column that counts as generated is not written.
    const std::size_t own_columns = to.facts.size();
    if (!to.schema.find(schema.columns[end].name)) add_period(to, {});
    for (std::size_t i = own_columns; i < to.facts.size(); ++i) to.facts[i].is_generated = true;
    current = std::make_shared<const RowPlan>(std::make_shared<const TableSchema>(plain), target);
    return;
  }
  const std::optional<std::size_t> found = schema.find(period->start);
  if (!found || schema.find(period->end) != end) {
    throw Refused{to.schema.name.text() + " on the target has other columns for its system time",
                  Fix{"alter it to match the source, or drop it before a rescan"}};
  }
  start = *found;
  add_period(to, *period);
  // The target fills in the end of a current row, which differs between releases.
  bool& is_end_left_out = to.facts[to.schema.find(period->end).value()].is_generated;
  is_end_left_out = true;
  current = std::make_shared<const RowPlan>(std::make_shared<const TableSchema>(plain), target,
                                            RowPlan::Versions::current);
  is_end_left_out = false;
  plain.key.clear();
  to.schema.key.clear();
  past = std::make_shared<const RowPlan>(std::make_shared<const TableSchema>(plain), target,
                                         RowPlan::Versions::past);
}

// A past row never changes, so one that a scan restates is ignored.
void Batch::add_version(const Plan& plan, const Change& change, bool is_scanned) {
  const VersionedPlan& versions = *plan->versioned();
  if (change.kind != Change::Kind::insert) {
    const Value& end = change.before[versions.end];
    if (is_open_end(end)) {
      add(versions.current, {.kind = Change::Kind::remove, .before = change.before}, false);
    } else if (versions.past) {
      // This comes after the past rows so far, and before any later ones.
      index_by_plan_.erase(versions.past.get());
      if (tables_.empty() || tables_.back().plan != plan) tables_.push_back({plan});
      Value& latest = tables_.back().purged_to;
      if (latest.is_null() || is_earlier(latest, end)) latest = end;
    }
  }
  if (change.kind == Change::Kind::remove) return;
  const Value& end = change.after[versions.end];
  if (is_open_end(end)) {
    add(versions.current, {.after = change.after}, is_scanned);
  } else if (versions.past && is_earlier(change.after[versions.start], end)) {
    add(versions.past, {.after = change.after}, true);
  }
}

// At a time before a row began, deleting it leaves no past row.
HistorySession::HistorySession(Connection& connection, bool is_needed)
    : connection_{is_needed ? &connection : nullptr} {
  if (is_needed) connection.execute("SET timestamp = 1, system_versioning_insert_history = 1");
}

HistorySession::~HistorySession() {
  if (connection_ == nullptr || !connection_->is_usable()) return;
  try {
    connection_->execute("SET timestamp = DEFAULT, system_versioning_insert_history = 0");
  } catch (const std::exception&) {
    connection_->interrupt();  // So that nothing else runs at the wrong time.
  }
}

bool takes_history(const Connection& target) {
  return target.is_mariadb() && target.version() >= 101100;
}

void delete_history(Connection& connection, const std::string& table, CivilTime end) try {
  connection.execute(fmt::format(
      "DELETE HISTORY FROM {} BEFORE SYSTEM_TIME TIMESTAMP (TIMESTAMP'{:04}-{:02}-{:02} "
      "{:02}:{:02}:{:02}' + INTERVAL {} MICROSECOND)",
      table, +end.year, +end.month, +end.day, +end.hour, +end.minute, +end.second,
      end.microsecond + 1));
} catch (const SqlError& error) {
  throw Error{error.what(), Fix{"GRANT DELETE HISTORY ON " + table + " to the target's user"}};
}

void delete_all_rows(Connection& connection, const TableName& table) {
  const std::string name = quote_name(table);
  const bool is_versioned = takes_history(connection) &&
                            period_of(connection.query("SHOW CREATE TABLE " + name).at(0).at(1));
  connection.execute("DELETE FROM " + name);
  if (is_versioned) delete_history(connection, name, {999'998, 7, 14, 3, 19, 1, 2038});
}

}  // namespace tailrace::mysql
