#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "base/bytes.h"

// Avro's container files (Avro 1.11, "Object Container Files"):
//
//   "Obj" 1, a map of metadata, a marker of 16 bytes
//   for each block: a count of records, their size, the records, the marker
namespace tailrace::lake {

// `records` are `count` encoded ones. `metadata` has the schema, as `avro.schema`.
[[nodiscard]] std::string avro_file(const std::map<std::string, std::string>& metadata,
                                    std::size_t count, Bytes records);

// The records are as avro::RecordReader gives them. Throws DecodeError.
void read_avro_file(Bytes file, const std::function<void(const boost::json::object&)>& visit);

}  // namespace tailrace::lake
