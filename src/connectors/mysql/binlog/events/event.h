#pragma once

#include <cstddef>
#include <cstdint>

#include "base/byte_reader.h"
#include "base/bytes.h"
#include "change/charset/charset.h"

namespace tailrace::mysql::binlog {

inline constexpr std::size_t header_bytes = 19;
inline constexpr std::uint64_t first_event_offset = 4;  // After the file's magic number.
// A server's packets end at 1 GiB. The limit also holds for what an event decompresses to.
inline constexpr std::size_t max_event_bytes = (std::size_t{1} << 30) + (64 << 10);

// Log_event_type in MySQL's binlog_event.h and MariaDB's log_event.h.
enum class EventType : std::uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  intvar = 5,
  append_block = 9,
  delete_file = 11,
  rand = 13,
  user_var = 14,
  format_description = 15,
  xid = 16,
  begin_load_query = 17,
  execute_load_query = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  ignorable = 28,
  rows_query = 29,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  previous_gtids = 35,
  transaction_context = 36,
  view_change = 37,
  xa_prepare = 38,
  partial_update_rows = 39,
  transaction_payload = 40,
  heartbeat_v2 = 41,
  tagged_gtid = 42,
  annotate_rows = 160,
  binlog_checkpoint = 161,
  mariadb_gtid = 162,
  gtid_list = 163,
  start_encryption = 164,
  query_compressed = 165,
  write_rows_compressed_v1 = 166,
  update_rows_compressed_v1 = 167,
  delete_rows_compressed_v1 = 168,
  write_rows_compressed = 169,
  update_rows_compressed = 170,
  delete_rows_compressed = 171,
  row_fragment = 172,
};

struct EventHeader {
  static constexpr std::uint16_t file_in_use = 0x01;
  static constexpr std::uint16_t thread_specific = 0x04;
  static constexpr std::uint16_t ignorable = 0x80;

  std::uint32_t timestamp = 0;
  EventType type{};
  std::uint32_t server_id = 0;
  std::uint32_t size = 0;
  std::uint32_t end_offset = 0;  // Its low 32 bits; 0 for some events.
  std::uint16_t flags = 0;
};

struct Event {
  EventHeader header;
  Bytes body;  // Without the checksum.
};

// What a file's format description says about the events after it.
struct LogFormat {
  Flavor flavor = Flavor::mysql;
  unsigned version = 0;  // 8.0.22 is 80022.
  bool checksums = false;

  // Earlier servers cannot log column names.
  [[nodiscard]] bool is_supported() const {
    return version >= (flavor == Flavor::mariadb ? 100500U : 80000U);
  }

  friend bool operator==(const LogFormat&, const LogFormat&) = default;
};

// Everything below throws DecodeError.

[[nodiscard]] EventHeader parse_header(Bytes bytes);
[[nodiscard]] inline EventType parse_type(Bytes bytes) {
  return static_cast<EventType>(ByteReader{bytes}.bytes(header_bytes)[4]);
}
// Checks the size and, if events have one, the checksum.
[[nodiscard]] Event open_event(Bytes bytes, bool has_checksum);
// Takes the whole event, since it says itself whether it has a checksum.
[[nodiscard]] LogFormat parse_format_description(Bytes bytes);

}  // namespace tailrace::mysql::binlog
