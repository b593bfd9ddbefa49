#include "connectors/mysql/binlog/prepared_xa.h"

#include <tuple>
#include <utility>

namespace tailrace::mysql::binlog {

void PreparedXa::add(const std::string& name, GroupRecords records, Coordinate from) {
  std::ignore = take(name);
  if (memory_bytes_ + records.spool.memory_used() > GroupRecords::memory_bytes) {
    records.spool.spill();
  }
  memory_bytes_ += records.spool.memory_used();
  entries_.emplace(name, Entry{std::move(records), std::move(from), ++added_});
}

std::optional<PreparedXa::Entry> PreparedXa::take(const std::string& name) {
  auto node = entries_.extract(name);
  if (!node) return std::nullopt;
  memory_bytes_ -= node.mapped().records.spool.memory_used();
  return std::move(node.mapped());
}

std::optional<Coordinate> PreparedXa::oldest(const Entry* settling) const {
  const Entry* oldest = settling;
  for (const auto& [name, entry] : entries_) {
    if (oldest == nullptr || entry.order < oldest->order) oldest = &entry;
  }
  return oldest != nullptr ? std::optional{oldest->from} : std::nullopt;
}

}  // namespace tailrace::mysql::binlog
