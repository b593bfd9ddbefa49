#pragma once

#include <span>

#include "change/change.h"
#include "source/source.h"

namespace tailrace {

// The side of a Sink that keeps tables equal to the source's. It fails as the Sink does.
class TableSink {
 public:
  virtual ~TableSink() = default;

  // Comes before the rest. Both outlive the sink.
  virtual void attach(Source& source, const TableFilter& filter) = 0;
  // For a new feed: checks all of its tables, and then makes those that are missing.
  virtual void admit(std::span<const TableName> tables, bool will_be_scanned) = 0;

  // Until `begin_scan`, the table's changes are of no use.
  virtual void expect_scan(const TableName& table) = 0;
  virtual void begin_scan(const TableName& table, bool is_rescan) = 0;

  // Both throw MessageRefused for what someone has to decide.
  virtual void apply_row(const Change& change, bool is_scanned) = 0;
  virtual void apply_ddl(const Notice& notice) = 0;
};

}  // namespace tailrace
