#pragma once

#include <cstdint>

#include "change/transaction.h"

// A domain, a server id and a sequence for the transactions of either server, as MaxScale's records
// need them. MariaDB's GTID is just that. A MySQL GTID gives its number as the sequence, in a
// domain that stands for its UUID and tag. Without a GTID, the sequence is made of the file and the
// offset. Clients store these numbers, so they must never change.
namespace tailrace {

inline constexpr std::uint32_t anonymous_domain = 0;

[[nodiscard]] MariadbGtid number_of(const TransactionInfo& transaction);
[[nodiscard]] MariadbGtid number_of(const Gtid& gtid, std::uint32_t server_id);
// Of a transaction without a GTID that begins at `coordinate`.
[[nodiscard]] std::uint64_t sequence_at(const FileCoordinate& coordinate);

// As GtidSet::contains.
[[nodiscard]] bool contains_number(const GtidSet& set, const MariadbGtid& number);

}  // namespace tailrace
