#include "change/position/numbering.h"

#include <algorithm>

namespace tailrace {
namespace {

// FNV-1a, brought into 1 to 2^31 - 1.
std::uint32_t domain_of(const GtidSource& source) {
  std::uint32_t hash = 2'166'136'261;
  const auto add = [&](std::uint8_t byte) { hash = (hash ^ byte) * 16'777'619; };
  std::ranges::for_each(source.uuid, add);
  std::ranges::for_each(source.tag, add);
  return hash % INT32_MAX + 1;
}

}  // namespace

MariadbGtid number_of(const TransactionInfo& transaction) {
  if (transaction.gtid) return number_of(*transaction.gtid, transaction.server_id);
  return {anonymous_domain, transaction.server_id, sequence_at(transaction.begin)};
}

MariadbGtid number_of(const Gtid& gtid, std::uint32_t server_id) {
  const auto* mysql = std::get_if<MysqlGtid>(&gtid);
  if (mysql == nullptr) return std::get<MariadbGtid>(gtid);
  return {domain_of(mysql->source), server_id, mysql->number};
}

std::uint64_t sequence_at(const FileCoordinate& coordinate) {
  return coordinate.file_number() << 32 | std::min<std::uint64_t>(coordinate.offset, UINT32_MAX);
}

bool contains_number(const GtidSet& set, const MariadbGtid& number) {
  for (const auto& [source, intervals] : set.mysql()) {
    if (domain_of(source) == number.domain) return set.contains(MysqlGtid{source, number.sequence});
  }
  return set.contains(number);
}

}  // namespace tailrace
