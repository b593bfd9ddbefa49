#include "connectors/mysql/binlog/events/event.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <string>
#include <tuple>

#include "base/error.h"
#include "connectors/mysql/client/variables.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t checksum_bytes = 4;
constexpr std::size_t flags_offset = 17;
constexpr unsigned first_version_with_checksums = 50601;

std::uint32_t stored_checksum(Bytes event) {
  return ByteReader{event.substr(event.size() - checksum_bytes)}.u32le();
}

std::uint32_t computed_checksum(Bytes event) {
  return libdeflate_crc32(0, event.data(), event.size() - checksum_bytes);
}

[[noreturn, gnu::noinline]] void throw_wrong_size(std::size_t size, std::uint32_t claimed) {
  throw DecodeError{fmt::format("an event of {} bytes gives its size as {}", size, claimed)};
}

[[noreturn, gnu::noinline]] void throw_bad_checksum(std::uint32_t stored, std::uint32_t computed) {
  throw DecodeError{fmt::format("bad checksum: the event carries {:08x}, but its bytes give {:08x}",
                                stored, computed)};
}

}  // namespace

// The common header (Log_event_header in MySQL's binlog_event.h):
//
//   offset  size  field
//   0       4     seconds since the epoch
//   4       1     type
//   5       4     id of the server that first wrote it
//   9       4     size of the whole event
//   13      4     offset of the next event
//   17      2     flags
[[gnu::flatten]] EventHeader parse_header(Bytes bytes) {
  ByteReader reader{ByteReader{bytes}.bytes(header_bytes)};
  return {.timestamp = reader.u32le(),
          .type = static_cast<EventType>(reader.u8()),
          .server_id = reader.u32le(),
          .size = reader.u32le(),
          .end_offset = reader.u32le(),
          .flags = reader.u16le()};
}

[[gnu::flatten]] Event open_event(Bytes bytes, bool has_checksum) {
  const EventHeader header = parse_header(bytes);
  if (header.size != bytes.size() ||
      bytes.size() < header_bytes + (has_checksum ? checksum_bytes : 0)) {
    throw_wrong_size(bytes.size(), header.size);
  }
  if (has_checksum) {
    const std::uint32_t stored = stored_checksum(bytes);
    const std::uint32_t computed = computed_checksum(bytes);
    bytes.remove_suffix(checksum_bytes);
    if (stored != computed) throw_bad_checksum(stored, computed);
  }
  return {header, bytes.substr(header_bytes)};
}

// FORMAT_DESCRIPTION_EVENT body (Format_description_event in MySQL's control_events.h):
//
//   offset  size  field
//   0       2     binlog version, 4
//   2       50    server version, padded with NULs
//   52      4     the server's start time, or 0
//   56      1     size of the common header
//   57      n     size of each type's own header
//   -5      1     checksum algorithm: 0 none, 1 CRC32
//   -4      4     checksum, present either way
//
// Before MySQL 5.6.1 and MariaDB 5.3 the last two are missing, so its own header is all of it.
LogFormat parse_format_description(Bytes bytes) {
  const Bytes whole_body = open_event(bytes, false).body;
  ByteReader body{whole_body};
  const unsigned binlog_version = body.u16le();
  const Bytes version = body.bytes(50);
  body.skip(4);
  if (binlog_version != 4 || body.u8() != header_bytes || body.remaining() < 1 + checksum_bytes) {
    throw DecodeError{"the format description is not that of binlog version 4"};
  }
  const ServerVersion server = ServerVersion::parse(version.substr(0, version.find('\0')));
  LogFormat format{server.flavor, server.number};
  if (format.version < first_version_with_checksums) {
    body.skip(static_cast<std::size_t>(EventType::format_description) - 1);
    if (body.u8() == whole_body.size()) return format;
  }
  const std::size_t algorithm_offset = bytes.size() - checksum_bytes - 1;
  const unsigned algorithm = static_cast<std::uint8_t>(bytes[algorithm_offset]);
  if (algorithm > 1) throw DecodeError{fmt::format("unknown checksum algorithm {}", algorithm)};
  format.checksums = algorithm == 1;

  // The server sets and clears the in-use flag in place, so the checksum leaves it out.
  std::string closed{bytes};
  closed[flags_offset] = static_cast<char>(closed[flags_offset] & ~EventHeader::file_in_use);
  std::ignore = open_event(closed, format.checksums);

  // With checksums off, a server that sends this event changes it and leaves its checksum stale.
  // So a wrong one proves nothing, but one that fits the other algorithm does.
  closed[algorithm_offset] = 1;
  if (!format.checksums && stored_checksum(closed) == computed_checksum(closed)) {
    throw DecodeError{
        "bad checksum: the format description was written with checksums on, and now says that "
        "they are off"};
  }
  return format;
}

}  // namespace tailrace::mysql::binlog
