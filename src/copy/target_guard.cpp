#include "copy/target_guard.h"

#include <fmt/core.h>

#include "base/log.h"
#include "connectors/mysql/client/sql_text.h"
#include "copy/table_state.h"

// Why another's write to the target does not outlast a cutover:
//
//   1. Every table is compared in full just before the lock. That finds whatever came earlier: with
//      no binlog, under sql_log_bin=0, or while no process was running.
//   2. The target's binlog is read from before that comparison until the cutover's last step.
//   3. For a write in between that is not logged, tables are compared once more under the lock, as
//      many as there is time for. A table that we have not written must have kept its UPDATE_TIME.
//   4. Definitions are stored when first seen and after our own DDL, and compared in the last step.
//      A table is compared anew after any DDL that may have changed its rows.
//
// In a shared table only the tenant's rows count, and UPDATE_TIME tells nothing.
namespace tailrace::migrate {

TargetGuard::TargetGuard(const CopyOptions& options, Sides& sides, KnownDefinitions& definitions,
                         std::uint64_t job_id, LiveCheck& check)
    : options_{options},
      sides_{sides},
      definitions_{definitions},
      check_{check},
      log_{sides, options.move.target.address, job_id} {}

void TargetGuard::note_definitions(const std::vector<TableName>& tables) {
  definitions_.note(sides_.target(), tables, false);
}

void TargetGuard::require_definitions(const std::vector<TableName>& tables) {
  const std::vector<TableName> changed =
      copies_of(definitions_.note(sides_.target(), tables, true));
  if (changed.empty()) return;
  throw WrongTarget{
      fmt::format("someone else has changed the definition or the triggers of {} on the target",
                  listed(changed)),
      Fix{"undo that; or, if it is meant, run this again with --accept-target-ddl"}};
}

void TargetGuard::run_ddl(const TableName& table, const std::string& sql) {
  mysql::Connection& target = sides_.target();
  definitions_.change(target, {table}, [&] { target.execute(sql); });
}

bool TargetGuard::read_log(const std::vector<TableName>& tables, Deadline deadline) {
  const bool has_reached = log_.read(tables, deadline);
  const bool is_new_doubt = !log_.doubt().empty() && !has_doubted_;
  if (is_new_doubt) {
    has_doubted_ = true;
    log::info("the target's binlog may not show what others write there: {}", log_.doubt());
    // What raised the doubt may have been a write.
    if (has_read_) check_.forget_all();
  }
  has_read_ = true;
  for (const TableName& table : log_.take_redefined()) check_.forget(table);
  refuse_written(log_.take_written());
  return has_reached;
}

bool TargetGuard::require_untouched(const std::vector<TableName>& tables, Deadline deadline) {
  require_definitions(tables);
  refuse_written(check_.updated_by_others());
  if (!read_log(tables, deadline)) return false;
  if (check_.is_clean(tables)) return true;
  throw Error{
      "a table may have changed since it was verified",
      Fix{"give a --lock that returns only once all writes have ended, and see that nothing "
          "else writes to the target"}};
}

Duration TargetGuard::comparison_budget() const {
  if (relies_on_log()) return {};
  return options_.max_pause / (log_.doubt().empty() ? 20 : 4);
}

void TargetGuard::refuse_written(const std::set<TableName>& tables) {
  if (tables.empty()) return;
  for (const TableName& table : tables) check_.forget(table);
  throw WrongTarget{fmt::format("someone else has written to {} on the target",
                                listed(copies_of({tables.begin(), tables.end()}))),
                    mend_the_target(sides_)};
}

std::vector<TableName> TargetGuard::copies_of(const std::vector<TableName>& tables) const {
  std::vector<TableName> copies;
  for (const TableName& table : tables) copies.push_back(sides_.renames().of(table));
  return copies;
}

}  // namespace tailrace::migrate
