#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connectors/mysql/binlog/events/event.h"

namespace tailrace::mysql::binlog {

// Joins the fragments in which MariaDB 12.3 logs a rows event that is too long for one packet.
class RowFragments {
 public:
  // The rows event, once `body` is that of its last fragment; valid until the next call. Throws
  // DecodeError.
  [[nodiscard]] std::optional<Event> add(Bytes body);
  [[nodiscard]] bool is_unfinished() const { return taken_ < count_; }
  // Also frees the memory.
  void clear();

 private:
  std::string joined_;
  std::uint32_t count_ = 0;
  std::uint32_t taken_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace tailrace::mysql::binlog
