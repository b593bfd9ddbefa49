#pragma once

#include <boost/json/value.hpp>
#include <map>
#include <string>
#include <string_view>

#include "base/byte_reader.h"

namespace tailrace::avro {

// Both throw DecodeError.
[[nodiscard]] std::int64_t read_long(ByteReader& bytes);
[[nodiscard]] Bytes read_sized(ByteReader& bytes);

// Reads records of one schema, which has only the types of Debezium's records and of Iceberg's
// manifests: no enum, fixed or map. Calls throw DecodeError.
class RecordReader {
 public:
  explicit RecordReader(std::string_view schema);

  // `body` follows Confluent's header. A union gives its branch's value, and bytes are in hex.
  [[nodiscard]] std::string json_of(Bytes body) const;
  // The same for the next of several records.
  [[nodiscard]] boost::json::value take(ByteReader& bytes) const;

 private:
  struct Reading {
    ByteReader& bytes;
    std::size_t steps_left = 0;
  };

  void note_records(const boost::json::value& type, const std::string& space);
  [[nodiscard]] boost::json::value read(const boost::json::value& type, const std::string& space,
                                        Reading& from, std::size_t depth) const;

  boost::json::value schema_;
  std::map<std::string, boost::json::value> records_;  // By full name.
};

}  // namespace tailrace::avro
