#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <cstdint>
#include <optional>
#include <string>

// What a REST catalog does to a table's metadata, for the catalog that has no server. Metadata or
// a request that is malformed makes these throw DecodeError, which names no place.
namespace tailrace::lake {

// An empty, unpartitioned table of format 2, with a new uuid.
[[nodiscard]] boost::json::object new_metadata(const std::string& location,
                                               const boost::json::object& schema,
                                               const boost::json::object& properties,
                                               std::int64_t now_ms);

// The metadata that follows `base`, which is in the file `base_location`. Nothing if a requirement
// is not met.
[[nodiscard]] std::optional<boost::json::object> next_metadata(
    const boost::json::object& base, const std::string& base_location,
    const boost::json::array& requirements, const boost::json::array& updates, std::int64_t now_ms);

// Empty if it is not set.
[[nodiscard]] std::string property_of(const boost::json::object& metadata, std::string_view name);
// How many earlier files the metadata's log names at most.
[[nodiscard]] std::size_t previous_versions_of(const boost::json::object& metadata);

}  // namespace tailrace::lake
