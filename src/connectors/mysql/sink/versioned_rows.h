#pragma once

#include <memory>

#include "connectors/mysql/sink/row_plan.h"

// MariaDB lets us insert any version of a row with its times. A current row can be deleted without
// a trace, and past ones only by their age, which is all that the source can do with them.
namespace tailrace::mysql {

// How the versions of a table's rows are written.
struct VersionedPlan {
  // `schema` has a row's end. If the target's table is not versioned, it gets only current rows.
  VersionedPlan(const TableSchema& schema, TargetTable target);

  std::shared_ptr<const RowPlan> current;
  std::shared_ptr<const RowPlan> past;  // Null if there is no place for them.
  std::size_t start = 0;
  std::size_t end = 0;
};

// While it lives, the session's writes make no history of their own, and may give a row's times.
class HistorySession {
 public:
  // Does nothing unless it `is_needed`.
  explicit HistorySession(Connection& connection, bool is_needed = true);
  ~HistorySession();
  HistorySession(const HistorySession&) = delete;
  HistorySession& operator=(const HistorySession&) = delete;

 private:
  Connection* connection_;
};

// Whether the server can take a table's history.
[[nodiscard]] bool takes_history(const Connection& target);

// Deletes the past rows that ended up to `end`, an instant in UTC. `table` is quoted.
void delete_history(Connection& connection, const std::string& table, CivilTime end);

// Deletes every row of any table, with its history.
void delete_all_rows(Connection& connection, const TableName& table);

}  // namespace tailrace::mysql
