#pragma once

#include <boost/json/value.hpp>
#include <map>
#include <string>
#include <string_view>

#include "base/byte_reader.h"

namespace tailrace::avro {

// Reads records of one schema, which has only the types that Connect's converters write for
// Debezium: no enum, fixed or map. Both calls throw DecodeError.
class RecordReader {
 public:
  explicit RecordReader(std::string_view schema);

  // `body` follows Confluent's header. A union gives its branch's value, and bytes are in hex.
  [[nodiscard]] std::string json_of(Bytes body) const;

 private:
  struct Reading {
    ByteReader bytes;
    std::size_t steps_left = 0;
  };

  void note_records(const boost::json::value& type, const std::string& space);
  [[nodiscard]] boost::json::value read(const boost::json::value& type, const std::string& space,
                                        Reading& from, std::size_t depth) const;

  boost::json::value schema_;
  std::map<std::string, boost::json::value> records_;  // By full name.
};

}  // namespace tailrace::avro
