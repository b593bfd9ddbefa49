#pragma once

#include <boost/json/fwd.hpp>
#include <set>
#include <string>
#include <vector>

#include "base/sorted/run_file.h"
#include "change/table_schema.h"

namespace tailrace {

// What a checkpoint says of the feed's index of cascades. All else is in the index's files.
struct IndexState {
  // What the index needs of the source, besides what the feed watches. A position inside a
  // transaction counts these tables' changes too.
  struct Reads {
    std::set<TableName> middle_tables;
    std::set<std::string> columns;  // Excluded ones that a key needs, in lower case.

    friend bool operator==(const Reads&, const Reads&) = default;
  } reads;

  std::vector<sorted::RunFile> files;
  std::string key;  // In hex. Rows are encrypted with it if the feed conceals anything.
  std::uint64_t derived_rows = 0;  // So far in the open transaction, if messages number them.
  // An operator has had the feed go on past a part of the log, so any row may be out of date.
  bool has_gap = false;
  bool has_met_cascade = false;  // Although the source was thought to log them.
  // Watched tables whose consumers may be out of date. This must outlast a loss of the files.
  std::set<TableName> doubted;
  std::set<TableName> given_up;  // An operator has skipped their scans.

  [[nodiscard]] static IndexState of(const boost::json::value& record);
  [[nodiscard]] boost::json::value to_json() const;

  friend bool operator==(const IndexState&, const IndexState&) = default;
};

}  // namespace tailrace
