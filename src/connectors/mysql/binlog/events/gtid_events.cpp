#include "connectors/mysql/binlog/events/gtid_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::uint64_t max_gtid_number = std::numeric_limits<std::int64_t>::max();
constexpr std::uint64_t tagged_set_marks = 0x0100'0000'0000'0001;

// MySQL's serialization library: the first byte's trailing 1 bits, plus one, give the size.
std::uint64_t read_varint(ByteReader& reader) {
  const std::uint8_t first = reader.u8();
  const int more = std::countr_one(first);
  if (more == 8) return reader.u64le();
  return (reader.uint_le(more) << 8 | first) >> (more + 1);
}

std::string read_tag(ByteReader& reader) {
  std::string tag = lower_case(reader.bytes(read_varint(reader)));
  if (tag.size() > 32 ||
      tag.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw DecodeError{"a GTID's tag is malformed"};
  }
  return tag;
}

void read_uuid(ByteReader& reader, GtidSource& source) {
  std::ranges::copy(reader.bytes(source.uuid.size()), source.uuid.begin());
}

void set_gtid(GroupStart& start, MysqlGtid gtid) {
  if (gtid.number == 0 || gtid.number >= max_gtid_number) {
    throw DecodeError{fmt::format("{} cannot be a GTID's number", gtid.number)};
  }
  start.gtid = std::move(gtid);
}

void set_commit_microseconds(GroupStart& start, std::uint64_t microseconds) {
  constexpr std::uint64_t year_2200 = 7'258'118'400'000'000;
  if (microseconds == 0) return;
  if (microseconds > year_2200) throw DecodeError{"a commit time lies past the year 2200"};
  start.commit_time = WallTime{std::chrono::microseconds{microseconds}};
  start.commit_time_precision = std::chrono::microseconds{1};
}

// GTID_LOG_EVENT and ANONYMOUS_GTID_LOG_EVENT (Gtid_event in MySQL's control_events.h):
//
//   offset  size  field
//   0       1     flags
//   1       16    UUID
//   17      8     number
//   25      17    the logical clock of parallel replicas
//   42      7     commit time on this server, microseconds; the top bit is a flag
void parse_mysql(ByteReader body, bool anonymous, GroupStart& start) {
  body.skip(1);
  MysqlGtid gtid;
  read_uuid(body, gtid.source);
  gtid.number = body.u64le();
  if (!anonymous) set_gtid(start, std::move(gtid));
  if (body.remaining() < 17 + 7) return;
  body.skip(17);
  set_commit_microseconds(start, body.uint_le(7) & ~(std::uint64_t{1} << 55));
}

// GTID_TAGGED_LOG_EVENT: all varints. A version, a size and the last required field, then
// (id, value) in rising order: 0 flags, 1 UUID as 16 numbers, 2 number (zigzag), 3 tag,
// 4 and 5 the logical clock, 6 commit time, and more that we do not need.
void parse_tagged(ByteReader body, GroupStart& start) {
  for (int i = 0; i < 3; ++i) read_varint(body);
  MysqlGtid gtid;
  for (std::uint64_t id = 0; id < 6 && !body.empty();) {
    switch (id = read_varint(body)) {
      case 1:
        for (std::uint8_t& byte : gtid.source.uuid) byte = read_varint(body) & 0xff;
        break;
      case 2: gtid.number = read_varint(body) >> 1; break;
      case 3: gtid.source.tag = read_tag(body); break;
      case 6: set_commit_microseconds(start, read_varint(body)); break;
      default: read_varint(body);
    }
  }
  set_gtid(start, std::move(gtid));
}

// GTID_EVENT (Gtid_log_event in MariaDB's log_event.h):
//
//   size  field
//   8     sequence
//   4     domain
//   1     flags: 1 a lone statement, 2 has a commit id, 0x40 or 0x80 has an XA id
//   8     commit id, if flagged
//   6+n   XA id, if flagged: format, two 1-byte lengths, the two parts
//   1     more flags, optional: 2 starts an ALTER, 8 rolls one back
void parse_mariadb(ByteReader body, std::uint32_t server_id, GroupStart& start) {
  const std::uint64_t sequence = body.u64le();
  start.gtid = MariadbGtid{.domain = body.u32le(), .server_id = server_id, .sequence = sequence};
  const std::uint8_t flags = body.u8();
  start.has_terminator = (flags & 1) == 0;
  if ((flags & 2) != 0) body.skip(8);
  start.is_xa = (flags & 0xc0) != 0;
  if (start.is_xa) {
    body.skip(4);
    const unsigned gtrid_bytes = body.u8();
    body.skip(gtrid_bytes + body.u8());
  }
  start.is_tentative = !body.empty() && (body.u8() & (2 | 8)) != 0;
}

// A MySQL set: the number of sources in 8 bytes, or with tags 01, that number in 6, and 01. For
// each source: its UUID, its tag if there are tags, the number of intervals in 8 bytes, and each
// interval's first number and its last plus one, in 8 bytes each.
GtidSet parse_mysql_set(ByteReader body) {
  std::uint64_t sources = body.u64le();
  const bool tagged = sources >> 56 == 1;
  if (tagged) sources = (sources ^ tagged_set_marks) >> 8;
  GtidSet set;
  for (; sources > 0; --sources) {
    GtidSource source;
    read_uuid(body, source);
    if (tagged) source.tag = read_tag(body);
    for (std::uint64_t intervals = body.u64le(); intervals > 0; --intervals) {
      const std::uint64_t first = body.u64le();
      const std::uint64_t end = body.u64le();
      if (first == 0 || end <= first || end > max_gtid_number) {
        throw DecodeError{fmt::format("{} to {} cannot be an interval of GTIDs", first, end)};
      }
      set.add(source, {first, end - 1});
    }
  }
  return set;
}

// GTID_LIST_EVENT: a count in the low 28 bits of 4 bytes, then (domain 4, server id 4,
// sequence 8) for each. A domain's latest GTID comes after its others.
GtidSet parse_mariadb_list(ByteReader body) {
  GtidSet::Domains latest;
  for (std::uint32_t count = body.u32le() & 0x0fff'ffff; count > 0; --count) {
    const MariadbGtid gtid{body.u32le(), body.u32le(), body.u64le()};
    latest[gtid.domain] = gtid;
  }
  GtidSet set;
  for (const auto& [domain, gtid] : latest) set.add(gtid);
  return set;
}

void append_u64(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

GroupStart parse_group_start(const Event& event) {
  GroupStart start{.commit_time = WallTime{std::chrono::seconds{event.header.timestamp}}};
  const ByteReader body{event.body};
  switch (event.header.type) {
    case EventType::mariadb_gtid: parse_mariadb(body, event.header.server_id, start); break;
    case EventType::tagged_gtid: parse_tagged(body, start); break;
    default: parse_mysql(body, event.header.type == EventType::anonymous_gtid, start);
  }
  return start;
}

GtidSet parse_earlier_gtids(const Event& event) {
  const ByteReader body{event.body};
  return event.header.type == EventType::gtid_list ? parse_mariadb_list(body)
                                                   : parse_mysql_set(body);
}

std::string encode_gtid_set(const GtidSet& set) {
  // Servers before 8.3 know only the form without tags.
  const bool tagged =
      std::ranges::any_of(set.mysql(), [](const auto& entry) { return !entry.first.tag.empty(); });
  std::string out;
  append_u64(out, tagged ? set.mysql().size() << 8 | tagged_set_marks : set.mysql().size());
  for (const auto& [source, intervals] : set.mysql()) {
    out.append(source.uuid.begin(), source.uuid.end());
    if (tagged) out += static_cast<char>(source.tag.size() * 2) + source.tag;
    append_u64(out, intervals.size());
    for (const GtidSet::Interval& interval : intervals) {
      append_u64(out, interval.first);
      append_u64(out, interval.last + 1);
    }
  }
  return out;
}

}  // namespace tailrace::mysql::binlog
