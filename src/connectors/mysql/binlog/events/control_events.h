#pragma once

#include <cstdint>
#include <string>

#include "base/arena.h"
#include "change/position/coordinate.h"
#include "connectors/mysql/binlog/events/event.h"
#include "connectors/mysql/ddl/statement.h"

// The events that carry neither rows nor GTIDs. Parsers throw DecodeError.
namespace tailrace::mysql::binlog {

[[nodiscard]] FileCoordinate parse_rotate(Bytes body);

struct Query {
  static constexpr unsigned utf8mb4_general_ci = 45;
  static constexpr unsigned utf8mb4_uca1400_ai_ci = 2304;  // MariaDB's default since 11.5.

  std::uint32_t thread_id = 0;
  std::int32_t seconds_taken = 0;  // Negative where the session has set its clock ahead.
  SqlContext context;
  Bytes sql;
  std::string_view time_zone;      // Empty unless the statement has used it.
  std::uint32_t microseconds = 0;  // Of its start. Likewise.
  unsigned utf8mb4_collation = 0;  // The default one, if it is logged.

  // Nearly every MySQL transaction starts with one. Such a query is not tokenized, and so needs
  // neither the mode nor the charset in its `context`.
  [[nodiscard]] bool is_plain_begin() const { return sql == "BEGIN"; }
};

// QUERY, QUERY_COMPRESSED or EXECUTE_LOAD_QUERY. The views point into `body` or `arena`.
[[nodiscard]] Query parse_query(EventType type, Bytes body, Flavor flavor, Arena& arena);

struct XaPrepare {
  bool one_phase = false;  // Not a prepare at all, but MySQL's XA COMMIT ... ONE PHASE.
  std::string name;        // As `xa_name` gives it.
};

[[nodiscard]] XaPrepare parse_xa_prepare(Bytes body);

// The server's own words on what went missing.
[[nodiscard]] Bytes parse_incident(Bytes body);

}  // namespace tailrace::mysql::binlog
