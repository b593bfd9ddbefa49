// A cascade's record, which never leaves the process:
//
//   size  field
//   8     the address of its CascadeNotice
//   24    its RowOrigin::Event
//   1     how many `where` values follow; the rest are `set`
//   rest  for each value: its column's index in 1, the Value in 16, and any bytes that it points to

#include "connectors/mysql/binlog/group_records.h"

#include <algorithm>
#include <string>

#include "base/byte_reader.h"

namespace tailrace::mysql::binlog {

void GroupRecords::clear() {
  spool.clear();
  trailing_cascade_bytes_ = 0;
  if (!cascades_.empty()) cascades_.clear();
}

void GroupRecords::truncate(std::uint64_t size) {
  spool.truncate(std::min(size, spool.size()));
  trailing_cascade_bytes_ = 0;
}

void GroupRecords::add_cascade(const std::shared_ptr<CascadeNotice>& common,
                               std::span<const ColumnValue> where,
                               std::span<const ColumnValue> set) {
  const auto address = reinterpret_cast<std::uintptr_t>(common.get());
  cascades_.try_emplace(address, common);
  std::string record{static_cast<char>(cascade)};
  record.append(reinterpret_cast<const char*>(&address), sizeof address);
  record.append(reinterpret_cast<const char*>(&last_event), sizeof last_event);
  record += static_cast<char>(where.size());
  for (const std::span<const ColumnValue> values : {where, set}) {
    for (const auto& [column, value] : values) {
      record += static_cast<char>(column - common->columns.data());
      record.append(reinterpret_cast<const char*>(&value), sizeof value);
      if (value.has_bytes()) record += value.as_bytes();
    }
  }
  const std::uint64_t before = spool.size();
  spool.append(record);
  trailing_cascade_bytes_ += spool.size() - before;
}

const Notice& GroupRecords::read_cascade(Bytes body) {
  ByteReader record{body};
  auto& [notice, columns] = *cascades_.at(record.uint_le(sizeof(std::uintptr_t)));
  std::memcpy(&last_event, record.bytes(sizeof last_event).data(), sizeof last_event);
  notice.where.clear();
  notice.set.clear();
  for (const std::size_t where_count = record.u8(); !record.empty();) {
    ColumnValue each{&columns.at(record.u8())};
    std::memcpy(&each.value, record.bytes(sizeof(Value)).data(), sizeof(Value));
    if (each.value.has_bytes()) {
      each.value = Value::of_bytes(record.bytes(each.value.as_bytes().size()));
    }
    (notice.where.size() < where_count ? notice.where : notice.set).push_back(each);
  }
  return notice;
}

}  // namespace tailrace::mysql::binlog
