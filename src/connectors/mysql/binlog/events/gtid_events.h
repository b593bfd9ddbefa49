#pragma once

#include <optional>
#include <string>

#include "base/text/time_text.h"
#include "change/position/gtid.h"
#include "connectors/mysql/binlog/events/event.h"

// The events that open a group, and the GTID sets that open a file. Parsers throw DecodeError.
namespace tailrace::mysql::binlog {

struct GroupStart {
  std::optional<Gtid> gtid;  // None under gtid_mode=OFF.
  WallTime commit_time;
  Duration commit_time_precision = std::chrono::seconds{1};
  // MariaDB says here, rather than with BEGIN, that the group runs until a terminator.
  bool has_terminator = false;
  // The start or the rollback of a two-phase ALTER, which has no effect of its own.
  bool is_tentative = false;
  bool is_xa = false;  // MariaDB says this here too, rather than with XA START.
};

// Any of the four kinds of GTID event.
[[nodiscard]] GroupStart parse_group_start(const Event& event);

// PREVIOUS_GTIDS or GTID_LIST: all that was logged before this file.
[[nodiscard]] GtidSet parse_earlier_gtids(const Event& event);

// A MySQL set as PREVIOUS_GTIDS and COM_BINLOG_DUMP_GTID carry it.
[[nodiscard]] std::string encode_gtid_set(const GtidSet& set);

}  // namespace tailrace::mysql::binlog
