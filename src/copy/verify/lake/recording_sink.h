#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/digest.h"
#include "copy/verify/lake/row_log.h"
#include "feed/sink.h"
#include "lake/table/layout.h"

namespace tailrace::migrate {

// What a feed has delivered of one table, since its last scan began.
struct RecordedTable {
  RowLog rows;
  std::optional<lake::Layout> layout;  // After a scan, unset only if there is no such table.
  std::set<std::string> masked;        // The fields that a mask may have made.
  std::string gap;                     // If not empty: why `rows` is not whole.
  unsigned scans = 0;
  std::uint64_t late_rows = 0;  // Since that scan. They need not show in the drift.
  bool is_in_scan = false;
  std::optional<FileCoordinate> last_transaction;
};

// It lasts over any number of runs of one feed, each of which must end between transactions.
struct Recording {
  const Hmac* hmac = nullptr;
  OnInvalidValue on_invalid_value = OnInvalidValue::pause;
  std::map<TableName, RecordedTable> tables;  // Others are passed over.
  std::optional<Coordinate> limit;            // So are transactions after this one of a file.
  Coordinate end;                             // Of the last run.
  bool rescans = false;                       // Each run begins by scanning those with a gap.
  bool has_uncommitted = false;
};

// Its feed must send scan markers, DDL, gaps, origins and before images.
[[nodiscard]] std::unique_ptr<Sink> make_recording_sink(Recording& recording);

}  // namespace tailrace::migrate
