#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "change/timestamp.h"
#include "connectors/storage/object_store.h"
#include "feed/new_feed.h"

namespace tailrace {

// On S3 that is 500 pages, or 2,000 partitions.
constexpr std::size_t most_searched_names = 500'000;

// Describes a data file of one of the feed's tables, staged or published, in any partition format
// and with or without `full_table_name`. Throws Error if there may be one past `most_names`.
[[nodiscard]] std::optional<std::string> find_data_file(
    ObjectStore& store, const NewFeed& feed, std::size_t most_names = most_searched_names);

// The time in the last name, if the last partition with data files has one of the feed's tables.
// Otherwise zero.
[[nodiscard]] Timestamp latest_name_time(ObjectStore& store, const NewFeed& feed);

}  // namespace tailrace
