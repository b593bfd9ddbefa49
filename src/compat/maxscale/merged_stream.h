#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <vector>

#include "compat/maxscale/address.h"
#include "feed/stream.h"

namespace tailrace::maxscale {

using Schemas = std::map<TableName, SchemaPtr>;

// The records of `tables`, which are sorted, in the order of their GTIDs and event numbers as far
// as a short wait can tell. MaxScale marks no commit, so each change is a transaction of its own.
// The stream keeps each table's latest schema in `schemas`. Both references outlive it.
[[nodiscard]] std::unique_ptr<Stream> open_merged_stream(const Address& address,
                                                         std::vector<TableName> tables,
                                                         const Position& from,
                                                         const StreamOptions& options,
                                                         Schemas& schemas, std::stop_token stop);

}  // namespace tailrace::maxscale
