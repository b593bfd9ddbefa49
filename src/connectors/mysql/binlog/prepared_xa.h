#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "change/position/coordinate.h"
#include "connectors/mysql/binlog/group_body.h"

namespace tailrace::mysql::binlog {

// XA transactions whose rows are logged and whose outcome is not. Together they keep no more in
// memory than one open group may.
class PreparedXa {
 public:
  struct Entry {
    GroupRecords records;
    Coordinate from;  // Just before its group.
    std::uint64_t order = 0;
  };

  void add(const std::string& name, GroupRecords records, Coordinate from);
  [[nodiscard]] std::optional<Entry> take(const std::string& name);

  // Where the oldest began, counting `settling` (which may be null) as still unsettled.
  [[nodiscard]] std::optional<Coordinate> oldest(const Entry* settling) const;

 private:
  std::map<std::string, Entry> entries_;
  std::uint64_t added_ = 0;
  std::size_t memory_bytes_ = 0;
};

}  // namespace tailrace::mysql::binlog
