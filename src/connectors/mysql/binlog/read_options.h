#pragma once

#include <functional>

#include "change/table_filter.h"
#include "connectors/mysql/binlog/events/control_events.h"
#include "connectors/mysql/binlog/rows/table_layout.h"

namespace tailrace::mysql::binlog {

class ForeignKeys;

// What a reader wants of the log.
struct ReadOptions {
  TableFilter filter;
  bool rows = true;  // Without them, only notices come out.
  bool before_images = false;
  std::function<bool(const TableName&)> needs_before_images;  // As in StreamOptions.
  bool single_images = false;
  bool origins = false;
  bool reads_ends = false;
  bool repeats_changes = false;
  bool computes_generated = false;
  bool derives_cascades = false;
  Definitions* definitions = nullptr;   // Null where there is no catalog. Outlives the reader.
  ForeignKeys* foreign_keys = nullptr;  // Null finds no cascades. Outlives the reader.
  // If set, gets all DDL once its group has ended at `end`, and before its changes come out.
  std::function<void(const Query&, const Statement&, const FileCoordinate& end)> on_ddl;
};

}  // namespace tailrace::mysql::binlog
