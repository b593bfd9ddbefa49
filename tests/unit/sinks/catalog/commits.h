#pragma once

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <cstdint>
#include <string>

// The parts of a commit, for the tests of catalogs.
namespace tailrace::lake {

inline boost::json::object json_object(const std::string& text) {
  return boost::json::parse(text).as_object();
}

inline boost::json::array json_list(const std::string& items) {
  return boost::json::parse("[" + items + "]").as_array();
}

inline boost::json::object one_column() {
  return json_object(
      R"({"type": "struct", "fields": [{"id": 1, "name": "a", "required": true, "type": "int"}]})");
}

// The updates that make snapshot `id` the current one. It is its own sequence number.
inline boost::json::array new_snapshot(std::int64_t id, std::int64_t time_ms = 1) {
  return json_list(fmt::format(
      R"({{"action": "add-snapshot", "snapshot":
            {{"snapshot-id": {0}, "sequence-number": {0}, "timestamp-ms": {1}}}}},
         {{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": {0}}})",
      id, time_ms));
}

}  // namespace tailrace::lake
