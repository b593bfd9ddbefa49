#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/io/spool.h"
#include "change/change.h"
#include "connectors/mysql/binlog/events/event.h"

namespace tailrace::mysql::binlog {

// What the notices of one foreign key's cascades have in common.
struct CascadeNotice {
  Notice notice;
  std::vector<Column> columns;  // The child's, in the key's order.
};

// What a group did to watched tables, kept until it is known to have committed. A record is an
// event's type in one byte, then its body. Every rows event follows its table map.
class GroupRecords {
 public:
  static constexpr std::size_t memory_bytes = 16 << 20;

  // Record types of our own. This one is a rows event's type in 1 byte, then one row's images.
  static constexpr EventType single_row{250};
  // For `read_cascade`.
  static constexpr EventType cascade{251};
  // Comes before a rows event. The body is a RowOrigin::Event.
  static constexpr EventType origin{252};
  // The body is how many images of unwatched tables came here, in 8 bytes.
  static constexpr EventType images_passed{253};
  // Two more, for what can only be reported. The body is the cause.
  static constexpr EventType rows_unlogged{254};
  static constexpr EventType rows_unreadable{255};

  Spool spool{memory_bytes};
  LogFormat format;
  RowOrigin::Event last_event;  // The rows event that cascades are added for, or were read for.
  // Of its DDL, which its record does not hold.
  std::uint32_t ddl_seconds = 0;
  bool is_ddl_rewritten = false;  // The server has written it, for CREATE ... SELECT.

  void clear();
  void truncate(std::uint64_t size);

  void add(EventType type, Bytes body) {
    spool.append({reinterpret_cast<const char*>(&type), 1}, body);
    trailing_cascade_bytes_ = 0;
  }

  // The body is the table's id in 8 bytes, then the map's description.
  void add_table_map(std::uint64_t table_id, Bytes description) {
    std::array<char, 1 + sizeof table_id> head{static_cast<char>(EventType::table_map)};
    std::memcpy(&head[1], &table_id, sizeof table_id);
    spool.append({head.data(), head.size()}, description);
  }

  void add_single_row(EventType type, Bytes images) {
    const std::array head{static_cast<char>(single_row), static_cast<char>(type)};
    spool.append({head.data(), head.size()}, images);
    trailing_cascade_bytes_ = 0;
  }

  // The values' columns are among those of `common`.
  void add_cascade(const std::shared_ptr<CascadeNotice>& common,
                   std::span<const ColumnValue> where = {}, std::span<const ColumnValue> set = {});
  // Valid as long as `body`, and until the next call.
  [[nodiscard]] const Notice& read_cascade(Bytes body);

  [[nodiscard]] bool has_only_cascades_left() const {
    return spool.unread() <= trailing_cascade_bytes_;
  }

 private:
  std::map<std::uintptr_t, std::shared_ptr<CascadeNotice>> cascades_;  // By their addresses.
  std::uint64_t trailing_cascade_bytes_ = 0;
};

}  // namespace tailrace::mysql::binlog
