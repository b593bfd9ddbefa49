#pragma once

#include <set>

#include "copy/foreign_cascades.h"
#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// Reads the target's binlog, from the first `read` on, for writes to the copies that are not the
// copy's own. The copy's own transactions also write its row of `tailrace.checkpoints`. Tables go
// by the source's names. Used from one thread.
class TargetLog {
 public:
  // `sides` outlives it.
  TargetLog(Sides& sides, const mysql::ServerAddress& address, std::uint64_t job_id);

  // Up to today's end. False if the deadline came first. Reading can go on after a TransientError;
  // any other failure becomes the `doubt`, and ends the reading.
  [[nodiscard]] bool read(const std::vector<TableName>& tables, Deadline deadline);
  // The tables that others have written since the last call.
  [[nodiscard]] std::set<TableName> take_written() { return std::exchange(written_, {}); }
  // Those whose rows DDL may have changed, be it ours or another's.
  [[nodiscard]] std::set<TableName> take_redefined() { return std::exchange(redefined_, {}); }

  // Why a write that was logged may have been missed. Once there is a doubt, it stays.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }

 private:
  [[nodiscard]] FileCoordinate usable_end();
  [[nodiscard]] bool read_to(const FileCoordinate& end, const std::vector<TableName>& tables,
                             Deadline deadline);
  void open(const std::vector<TableName>& tables);
  void close();
  void read_transaction(Transaction& transaction);
  void note_row(const Change& change);
  void note_rowless(const Notice& notice);
  [[nodiscard]] const TableName* original_of(const TableName& copy) const;
  void note_doubt(std::string why);
  [[nodiscard]] TableName folded(const TableName& copy) const;

  Sides& sides_;
  std::uint64_t job_id_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Stream> stream_;
  std::optional<SourceCheckpoint> checkpoint_;  // Where the next stream starts.
  int failures_ = 0;                            // In a row.
  bool has_given_up_ = false;
  std::string doubt_;

  std::vector<TableName> tables_;
  bool ignores_case_ = false;
  std::map<TableName, TableName> originals_;  // By the folded names of their copies.
  std::set<TableName> in_transaction_;        // Outlasts a stream that is cut inside one.
  ForeignCascades cascades_{sides_};
  std::set<TableName> written_;
  std::set<TableName> redefined_;
};

}  // namespace tailrace::migrate
