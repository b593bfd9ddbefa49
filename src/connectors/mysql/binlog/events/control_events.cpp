#include "connectors/mysql/binlog/events/control_events.h"

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/events/compression.h"
#include "connectors/mysql/binlog/values/collation.h"

namespace tailrace::mysql::binlog {
namespace {

// Status variables are (code, value) with no lengths, so an unknown one ends the walk. Both
// servers write those that we need before any that is not listed here (Query_event_status_vars in
// MySQL's statement_events.h).
void read_status_variables(ByteReader status, Query& query) {
  SqlContext& context = query.context;
  enum Code {
    flags2 = 0,
    sql_mode = 1,
    auto_increment = 3,
    charsets = 4,
    time_zone = 5,
    catalog = 6,
    time_names = 7,
    database_collation = 8,
    updated_tables = 9,
    invoker = 11,
    updated_databases = 12,
    microseconds = 13,
    explicit_defaults = 16,
    xid = 17,
    utf8mb4_collation = 18,
    mariadb_microseconds = 128,
    mariadb_xid = 129,
    mariadb_default_collations = 131,
  };
  constexpr std::uint32_t mariadb_explicit_defaults = 1 << 24;

  constexpr unsigned too_many_databases = 254;
  while (!status.empty()) {
    switch (status.u8()) {
      case flags2: {
        const std::uint32_t flags = status.u32le();

        context.explicit_defaults =
            context.flavor == Flavor::mysql || (flags & mariadb_explicit_defaults) != 0;
        break;
      }
      case sql_mode: context.sql_mode = status.u64le(); break;
      case charsets:
        context.charset = charset_of_collation(status.u16le(), context.flavor).value_or(Charset{});
        status.skip(2);
        context.server_charset = charset_of_collation(status.u16le(), context.flavor);

        break;
      case explicit_defaults: context.explicit_defaults = status.u8() != 0; break;
      case xid:
        context.has_xid = true;
        status.skip(8);
        break;
      case utf8mb4_collation: query.utf8mb4_collation = status.u16le(); break;
      case mariadb_default_collations:
        // Pairs of a charset's built-in default and the session's (Charset_collation_map_st).
        for (unsigned left = status.u8(); left != 0; --left) {
          const unsigned built_in = status.u16le();
          const unsigned chosen = status.u16le();
          if (built_in == Query::utf8mb4_general_ci) query.utf8mb4_collation = chosen;
        }
        break;
      case time_zone: query.time_zone = status.bytes(status.u8()); break;
      case invoker: status.skip(status.u8()); [[fallthrough]];
      case catalog: status.skip(status.u8()); break;
      case time_names:
      case database_collation: status.skip(2); break;
      case microseconds:
      case mariadb_microseconds:
        query.microseconds = static_cast<std::uint32_t>(status.uint_le(3));
        break;
      case auto_increment: status.skip(4); break;
      case mariadb_xid:
      case updated_tables: status.skip(8); break;
      case updated_databases:
        for (unsigned left = status.u8(); left != 0 && left != too_many_databases;) {
          if (status.u8() == 0) --left;
        }
        break;
      default: return;
    }
  }
}

}  // namespace

// ROTATE_EVENT body (Rotate_event in MySQL's control_events.h):
//
//   offset  size  field
//   0       8     where to read from in the next file
//   8       rest  that file's name
//
// The server also invents one when a dump starts, so it need not mean that a file ended.
FileCoordinate parse_rotate(Bytes body) {
  ByteReader reader{body};
  const std::uint64_t offset = reader.u64le();
  return {.file = std::string{reader.rest()}, .offset = offset};
}

// QUERY_EVENT body (Query_event in MySQL's statement_events.h):
//
//   size  field
//   4     thread id
//   4     seconds taken
//   1     length of the default database's name
//   2     error code
//   2     length of the status variables
//   13    only in EXECUTE_LOAD_QUERY: where the loaded file is
//   n     status variables
//   n+1   the database's name and a NUL
//   rest  SQL
Query parse_query(EventType type, Bytes body, Flavor flavor, Arena& arena) {
  ByteReader reader{body};
  Query query{.thread_id = reader.u32le(), .context = {.flavor = flavor}};
  query.seconds_taken = static_cast<std::int32_t>(reader.u32le());
  const std::size_t database_bytes = reader.u8();
  query.context.has_failed = reader.u16le() != 0;
  const std::size_t status_bytes = reader.u16le();
  if (type == EventType::execute_load_query) reader.skip(13);
  const ByteReader status{reader.bytes(status_bytes)};
  query.context.database = reader.bytes(database_bytes);
  reader.skip(1);
  query.sql = reader.rest();
  if (type == EventType::query_compressed) query.sql = inflate_mariadb(query.sql, arena);
  if (!query.is_plain_begin()) read_status_variables(status, query);
  return query;
}

// XA_PREPARE_LOG_EVENT body (XA_prepare_event in MySQL's control_events.h): the one-phase flag
// in 1 byte; the format id and the lengths of the id's two parts in 4 each; those parts.
XaPrepare parse_xa_prepare(Bytes body) {
  ByteReader reader{body};
  const bool one_phase = reader.u8() != 0;
  const std::uint32_t format_id = reader.u32le();
  const std::uint32_t gtrid_bytes = reader.u32le();
  const std::uint32_t bqual_bytes = reader.u32le();
  const Bytes gtrid = reader.bytes(gtrid_bytes);
  return {one_phase, xa_name(gtrid, reader.bytes(bqual_bytes), format_id)};
}

// INCIDENT_EVENT body: its kind in 2 bytes, then a message with a 1-byte length.
Bytes parse_incident(Bytes body) {
  ByteReader reader{body};
  reader.skip(2);
  return reader.empty() ? Bytes{} : reader.bytes(reader.u8());
}

}  // namespace tailrace::mysql::binlog
