#include "format/avro/record_reader.h"

#include <boost/json.hpp>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::avro {
namespace {

constexpr std::size_t max_record_depth = 256;
// Nulls and empty records take no bytes, so an array could claim any number of them.
constexpr std::size_t most_steps_per_byte = 64;

std::string qualified_name(std::string_view name, std::string_view space) {
  if (space.empty() || name.find('.') != std::string_view::npos) return std::string{name};
  return std::string{space}.append(".").append(name);
}

std::string record_name(const boost::json::value& record, std::string_view space) {
  const boost::json::value* own = record.as_object().if_contains("namespace");
  return qualified_name(record.at("name").as_string(),
                        own != nullptr ? std::string_view{own->as_string()} : space);
}

std::string namespace_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

}  // namespace

std::int64_t read_long(ByteReader& bytes) {
  std::uint64_t zigzag = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t byte = bytes.u8();
    zigzag |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  throw DecodeError{"an Avro number is too long"};
}

Bytes read_sized(ByteReader& bytes) {
  return bytes.bytes(static_cast<std::uint64_t>(read_long(bytes)));
}

RecordReader::RecordReader(std::string_view schema) try
    : schema_(boost::json::parse(schema, {}, {.max_depth = max_record_depth})) {
  note_records(schema_, "");
} catch (const std::exception&) {  // Boost.JSON throws several kinds.
  throw DecodeError{"a schema is not valid Avro"};
}

void RecordReader::note_records(const boost::json::value& type, const std::string& space) {
  if (const boost::json::array* branches = type.if_array()) {
    for (const boost::json::value& branch : *branches) note_records(branch, space);
  } else if (type.is_object() && type.at("type") == "array") {
    note_records(type.at("items"), space);
  } else if (type.is_object() && type.at("type") == "record") {
    const std::string name = record_name(type, space);
    records_.emplace(name, type);
    for (const boost::json::value& field : type.at("fields").as_array())
      note_records(field.at("type"), namespace_of(name));
  }
}

std::string RecordReader::json_of(Bytes body) const {
  if (schema_ == "bytes") return '"' + to_hex(body) + '"';  // Confluent leaves out the length.
  ByteReader bytes{body};
  const boost::json::value record = take(bytes);
  if (!bytes.empty()) throw DecodeError{"a record does not fit its Avro schema"};
  return boost::json::serialize(record);
}

boost::json::value RecordReader::take(ByteReader& bytes) const try {
  Reading from{bytes, (bytes.remaining() + 1) * most_steps_per_byte};
  return read(schema_, "", from, 0);
} catch (const std::exception&) {
  throw DecodeError{"a record does not fit its Avro schema"};
}

boost::json::value RecordReader::read(const boost::json::value& type, const std::string& space,
                                      Reading& from, std::size_t depth) const {
  if (depth > max_record_depth || from.steps_left == 0) throw DecodeError{"a record is too large"};
  --from.steps_left;
  ++depth;
  ByteReader& bytes = from.bytes;
  if (const boost::json::array* branches = type.if_array())
    return read(branches->at(static_cast<std::size_t>(read_long(bytes))), space, from, depth);
  const std::string_view word = (type.is_object() ? type.at("type") : type).as_string();
  if (word == "null") return nullptr;
  if (word == "boolean") return bytes.u8() != 0;
  if (word == "int" || word == "long") return read_long(bytes);
  if (word == "float") return bytes.f32le();
  if (word == "double") return bytes.f64le();
  if (word == "string") return boost::json::string{read_sized(bytes)};
  if (word == "bytes") return boost::json::string{to_hex(read_sized(bytes))};
  if (word == "array") {
    boost::json::array items;
    while (std::int64_t count = read_long(bytes)) {
      if (count < 0) std::ignore = read_long(bytes);  // The block's size.
      for (; count != 0; count += count < 0 ? 1 : -1)
        items.push_back(read(type.at("items"), space, from, depth));
    }
    return items;
  }
  const std::string name =
      word == "record" ? record_name(type, space) : qualified_name(word, space);
  const std::string own_space = namespace_of(name);
  boost::json::object members;
  for (const boost::json::value& field : records_.at(name).at("fields").as_array())
    members[field.at("name").as_string()] = read(field.at("type"), own_space, from, depth);
  return members;
}

}  // namespace tailrace::avro
