#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <string>
#include <vector>

#include "change/position/coordinate.h"
#include "connectors/mysql/binlog/events/event.h"
#include "sql/statement.h"

namespace tailrace::mysql::binlog {

// Writes a MariaDB binlog file event by event. Its rows are those of d.t (id INT PRIMARY KEY).
class MadeUpLog {
 public:
  explicit MadeUpLog(std::uint64_t offset = first_event_offset,
                     std::string version = "10.11.6-MariaDB")
      : start{"binlog.000001", offset}, end_{first_event_offset} {
    version.resize(50);
    add(EventType::format_description,
        le(4, 2) + version + le(0, 4) + le(header_bytes, 1) + le(1, 1));
    // A server sends the format description even when it starts further on.
    if (offset != first_event_offset) {
      events.back() = sealed(events.back().replace(13, 4, le(0, 4)));
      end_ = offset;
    } else {
      add(EventType::gtid_list, le(0, 4));
    }
  }

  static std::string le(std::uint64_t number, std::size_t bytes) {
    return {reinterpret_cast<const char*>(&number), bytes};
  }

  // With its last four bytes set to the checksum of the others.
  static std::string sealed(std::string event) {
    event.resize(event.size() - 4);
    return event + le(libdeflate_crc32(0, event.data(), event.size()), 4);
  }

  MadeUpLog& add(EventType type, const std::string& body = "", std::uint16_t flags = 0) {
    const std::size_t size = header_bytes + body.size() + 4;
    end_ += size;
    events.push_back(sealed(le(1'700'000'000, 4) + static_cast<char>(type) + le(1, 4) +
                            le(size, 4) + le(end_, 4) + le(flags, 2) + body + le(0, 4)));
    return *this;
  }

  MadeUpLog& begin(std::uint32_t domain = 0) { return gtid(domain, false); }
  MadeUpLog& commit() { return add(EventType::xid, le(7, 8)); }
  MadeUpLog& query(const std::string& sql) {
    return add(EventType::query, le(0, 8) + le(1, 1) + le(0, 4) + le('d', 2) + sql);
  }
  // A group of one statement.
  MadeUpLog& statement(const std::string& sql) { return gtid(0, true).query(sql); }
  // Its XA id is X'<name in hex>',X'',1.
  MadeUpLog& prepare(char name) {
    return add(EventType::xa_prepare, le(0, 1) + le(1, 4) + le(1, 4) + le(0, 4) + name);
  }

  MadeUpLog& map(std::uint64_t table_id = 1) {
    using std::string_literals::operator""s;
    const std::string names = "\1d\0\1t\0"s;
    const std::string columns = "\1\3\0\0"s;
    const std::string signed_named_keyed = "\1\1\0"s + "\4\3\2id" + "\10\1\0"s;
    return add(EventType::table_map, le(table_id, 8) + names + columns + signed_named_keyed);
  }
  MadeUpLog& rows(const std::vector<int>& ids, bool ends_statement = true) {
    std::string body = le(1, 6) + le(ends_statement ? 1 : 0, 2) + le(1, 1) + le(1, 1);
    for (const int id : ids) body += le(0, 1) + le(id, 4);
    return add(EventType::write_rows_v1, body);
  }
  MadeUpLog& insert(const std::vector<int>& ids) { return map().rows(ids); }

  [[nodiscard]] FileCoordinate end() const { return {start.file, end_}; }

  FileCoordinate start;
  std::vector<std::string> events;

 private:
  MadeUpLog& gtid(std::uint32_t domain, bool alone) {
    return add(EventType::mariadb_gtid, le(++sequence_, 8) + le(domain, 4) + le(alone ? 1 : 0, 1));
  }

  std::uint64_t end_;
  std::uint64_t sequence_ = 0;
};

}  // namespace tailrace::mysql::binlog
