#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "change/change.h"
#include "change/timestamp.h"

namespace tailrace {

// All that it takes to repeat one statement of DDL on another server.
struct DdlStatement {
  std::string text;             // As Notice::statement.
  std::vector<Notice> notices;  // For each watched table. They have no `statement`.
  std::string place;            // The name of its transaction.

  // Its session:
  Flavor flavor = Flavor::mysql;
  std::string database;
  std::uint64_t sql_mode = 0;
  bool explicit_defaults = true;
  std::string utf8mb4_collation;  // The default one.
  std::string time_zone;          // Empty unless the statement has used it.
  WallTime time;                  // What NOW() gave.
  bool has_failed = false;        // It was logged with an error, for what it did before that.
};

}  // namespace tailrace
