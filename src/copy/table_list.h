#pragma once

#include "copy/copy_watch.h"
#include "feed/monitor.h"

namespace tailrace::migrate {

// The source's tables that a running copy takes, as they were last listed.
class TableList {
 public:
  // All of these outlive it.
  TableList(const TableMove& move, Source& source, const CopyWatch& watch)
      : move_{move}, source_{source}, watch_{watch} {}

  // Asks the source. This and the other lists of source tables are sorted.
  std::vector<TableName> list();
  // DDL has been applied since the last listing, or that is old.
  [[nodiscard]] bool is_stale() const;
  void expire() { list_again_ = {}; }

  // Those that no scan has yet to copy.
  [[nodiscard]] std::vector<TableName> loaded(const FeedMonitor::View& view) const;
  // By their names on the target.
  [[nodiscard]] std::vector<TableName> copies() const;
  [[nodiscard]] const std::map<TableName, std::uint64_t>& estimated_rows() const { return rows_; }

 private:
  const TableMove& move_;
  Source& source_;
  const CopyWatch& watch_;
  std::map<TableName, std::uint64_t> rows_;
  std::uint64_t ddl_count_ = 0;
  Deadline list_again_;
};

}  // namespace tailrace::migrate
