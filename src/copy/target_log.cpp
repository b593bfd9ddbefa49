#include "copy/target_log.h"

#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/server_source.h"

namespace tailrace::migrate {
namespace {

// A proxy may take queries, and cut every request for the binlog.
constexpr int most_failures = 3;

TableName checkpoints_table() { return {"tailrace", "checkpoints"}; }

TablePattern only(const TableName& table) {
  return {NamePattern::exactly(table.database), NamePattern::exactly(table.table)};
}

}  // namespace

TargetLog::TargetLog(Sides& sides, const mysql::ServerAddress& address, std::uint64_t job_id)
    : sides_{sides},
      job_id_{job_id},
      source_{mysql::open_server_source(address, {.stop = sides.stop()})} {}

bool TargetLog::read(const std::vector<TableName>& tables, Deadline deadline) try {
  if (has_given_up_) return true;
  const FileCoordinate end = usable_end();
  const bool is_first = !checkpoint_;
  if (is_first) checkpoint_ = SourceCheckpoint{Position{Coordinate{end}}};
  const bool has_reached = read_to(end, tables, deadline);
  // A comparison that follows should see what has been logged.
  if (is_first || !written_.empty())
    std::ignore = mysql::await_visibility(sides_.target(), end, sides_.stop());
  return has_reached;
} catch (const TransientError&) {
  throw;
} catch (const Error& error) {
  stream_.reset();
  has_given_up_ = true;
  note_doubt(error.what());
  return true;
}

// Without the checkpoint's whole row in the log, our transactions would pass for another's.
FileCoordinate TargetLog::usable_end() {
  mysql::Connection& target = sides_.target();
  // A source's binlog is waited for, but a target need not have one.
  if (target.value("SELECT @@GLOBAL.log_bin + 0") != "1") throw Error{"it has log_bin=OFF"};
  const std::vector<std::string> status = mysql::log_status(target);
  if (!status.at(2).empty() || !status.at(3).empty())
    throw Error{"it is filtered by binlog-do-db or binlog-ignore-db"};
  const std::vector<std::string> settings =
      target
          .query(
              "SELECT @@GLOBAL.binlog_row_image, @@GLOBAL.binlog_format, @@lower_case_table_names")
          .at(0);
  if (settings[0] != "FULL") throw Error{"it has binlog_row_image=" + settings[0]};
  if (settings[1] != "ROW") note_doubt("it has binlog_format=" + settings[1]);
  ignores_case_ = settings[2] != "0";
  return mysql::log_end(target);
}

bool TargetLog::read_to(const FileCoordinate& end, const std::vector<TableName>& tables,
                        Deadline deadline) try {
  if (!stream_ || tables != tables_) open(tables);
  for (const Coordinate target{end}; !stream_->has_reached(target);) {
    if (Steady::now() >= deadline) return false;
    if (Transaction* transaction = stream_->advance(deadline).transaction)
      read_transaction(*transaction);
  }
  written_.merge(cascades_.take_hits());
  failures_ = 0;
  return true;
} catch (const TransientError& error) {
  close();
  if (++failures_ < most_failures) throw;
  throw Error{error.what()};
}

void TargetLog::open(const std::vector<TableName>& tables) {
  close();
  TableFilter filter{.tables = {only(checkpoints_table())}, .ignore_case = ignores_case_};
  originals_.clear();
  for (const TableName& table : tables) {
    const TableName copy = sides_.renames().of(table);
    originals_[folded(copy)] = table;
    filter.tables.push_back(only(copy));
  }
  tables_ = tables;
  // No values are looked at but the job's id and a tenant's, and DDL on its tables stops a cutover.
  stream_ = source_->stream(checkpoint_.value(), {.filter = filter,
                                                  .before_images = sides_.is_shared(),
                                                  .cascades = true,
                                                  .accept_current_schema = true});
}

void TargetLog::close() {
  if (stream_) checkpoint_ = stream_->checkpoint();
  stream_.reset();
}

void TargetLog::read_transaction(Transaction& transaction) {
  bool is_ours = false;
  while (const Change* change = transaction.next()) {
    if (change->kind != Change::Kind::notice) {
      if (change->schema->name == checkpoints_table()) {
        is_ours |= change->keyed_row().front().as_uint() == job_id_;
      } else {
        note_row(*change);
      }
      continue;
    }
    const Notice& notice = *change->notice;
    if (!notice.table) {
      note_doubt(notice.cause);
    } else if (notice.table == checkpoints_table()) {
      if (notice.kind == Notice::Kind::rows_unreadable) throw Error{notice.cause};
    } else if (!notice.is_ddl()) {
      note_rowless(notice);
    } else if (notice.kind != Notice::Kind::created && notice.kind != Notice::Kind::altered) {
      // DDL does not show whose it is. Those two kinds change no row.
      if (const TableName* table = original_of(*notice.table)) redefined_.insert(*table);
    }
  }
  if (!is_ours) written_.merge(in_transaction_);
  in_transaction_.clear();
}

const TableName* TargetLog::original_of(const TableName& copy) const {
  const auto found = ignores_case_ ? originals_.find(folded(copy)) : originals_.find(copy);
  return found == originals_.end() ? nullptr : &found->second;
}

void TargetLog::note_row(const Change& change) {
  const TableName* table = original_of(change.schema->name);
  if (table == nullptr || in_transaction_.contains(*table)) return;
  const std::optional<bool> is_own = sides_.tenant(*table).is_changed_by(change);
  if (!is_own)
    note_doubt("it does not tell whose rows of " + change.schema->name.text() + " change");
  if (is_own == true) in_transaction_.insert(*table);
}

// A cascade reaches a table further down by way of one whose own notice tells whose rows it met.
void TargetLog::note_rowless(const Notice& notice) {
  const TableName* table = original_of(notice.table.value());
  if (table == nullptr) return;
  if (!sides_.shares(*table)) {
    in_transaction_.insert(*table);
  } else if (!notice.where.empty()) {
    cascades_.add(*table, notice);
    if (cascades_.is_full()) written_.merge(cascades_.take_hits());
  } else if (!notice.path.graph || notice.path.link != nullptr || notice.path.unwatched) {
    note_doubt(notice.cause);
  }
}

void TargetLog::note_doubt(std::string why) {
  if (doubt_.empty()) doubt_ = std::move(why);
}

TableName TargetLog::folded(const TableName& copy) const {
  return ignores_case_ ? TableName{fold_case(copy.database), fold_case(copy.table)} : copy;
}

}  // namespace tailrace::migrate
