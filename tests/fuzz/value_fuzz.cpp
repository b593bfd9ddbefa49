// Decodes one stored value, and encodes it. Each step may refuse with DecodeError and nothing else,
// and what comes out must be JSON. The input's first byte chooses among:
//
//   j  a 2-byte size, a binary JSON document of that size, then the diffs of a partial update
//   d  a precision, a scale, then a stored DECIMAL
//   t  text, as a string and as a document
//   v  a ColumnType, a collation id, then what that type's Value holds

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/values/binary_json.h"
#include "connectors/mysql/binlog/values/collation.h"
#include "connectors/mysql/binlog/values/decimal.h"
#include "format/avro/column_writer.h"
#include "format/message.h"
#include "json_check.h"

namespace tailrace {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// A scan respells the server's text, and must arrive at the same bytes as the log.
void require_spelled(Bytes json) {
  Buffer again;
  require(is_json_line(json) && append_respelled_json(again, json) && again.view() == json);
}

void check_binary_json(ByteReader in) {
  // A copy of its own, so that ASan sees a read past its end.
  const Bytes document = in.bytes(in.u16le());
  const std::vector<char> copy(document.begin(), document.end());
  Buffer out;
  mysql::binlog::append_patched_json(out, {copy.data(), copy.size()}, in.rest());
  require_spelled(out.view());
}

void check_decimal(ByteReader in) {
  const unsigned precision = in.u8();
  const unsigned scale = in.u8();
  const mysql::binlog::DecimalLayout layout{precision, scale};
  char room[mysql::binlog::DecimalLayout::max_text_bytes];
  const Bytes text{room, layout.write_text(room, in.bytes(layout.stored_bytes()))};
  require_spelled(text);
  require(text.find('.') == (scale == 0 ? Bytes::npos : text.size() - scale - 1));
}

void check_text(Bytes text) {
  boost::json::error_code error;
  Buffer string;
  append_json_string(string, text);
  require_spelled(string.view());
  require(parse_json(string.view(), error).as_string() == text ||
          string.view().find("\\ufffd") != Bytes::npos);

  Buffer document;
  const bool accepted = append_respelled_json(document, text);
  accepted ? require_spelled(document.view()) : require(document.empty());
  const boost::json::value original = parse_json(text, error);
  require(error || (accepted && parse_json(document.view(), error) == original));
}

Value value_of(ColumnType type, ByteReader in) {
  using enum ColumnType;
  for (const ColumnType holds_bytes : {text, binary, json, geometry, vector, uuid, inet4, inet6}) {
    if (type == holds_bytes) return Value::of_bytes(in.rest());
  }
  if (type == decimal) return {};  // Only DecimalLayout makes these.
  return type == float32 ? Value::of_double(in.f32le()) : Value::of_uint(in.u64le());
}

void check_encoding(ByteReader in) {
  const auto type = static_cast<ColumnType>(in.u8() % (static_cast<int>(ColumnType::inet6) + 1));
  const std::uint8_t collation = in.u8();
  const std::string text{ByteReader{in}.rest()};
  const Column column{
      .name = text,
      .type = type,
      .charset = mysql::binlog::charset_of_collation(collation, Flavor::mysql).value_or(Charset{}),
      .labels = {"", "a", text},
      .bits = collation % 64U + 1};
  const auto schema = std::make_shared<TableSchema>(TableSchema{{"d", "t"}, {column}, {0}});
  const Value value = value_of(type, in);

  for (const std::string format : {"json", "csv"}) {
    Buffer out;
    make_row_encoder(schema, text, {.format = format, .key_in_value = true, .topic_in_value = true})
        ->append_value(out, {.schema = schema, .after = {&value, 1}}, {});
    require(format == "json" ? is_json_line(out.view()) : !out.empty());
  }
  Buffer in_avro;
  avro::ColumnWriter{TableSchema{schema->name, {column}}, 0, OnInvalidValue::null}.append(in_avro,
                                                                                          value);
  require(!in_avro.empty());
  for (const char* envelope : {"debezium", "maxwell"}) {
    Buffer out;
    make_row_encoder(schema, "", {.compatible = envelope})
        ->append_value(out, {.schema = schema, .after = {&value, 1}}, {});
    require(is_json_line(out.view()));
  }
}

void check(ByteReader in) {
  switch (in.u8()) {
    case 'j': return check_binary_json(in);
    case 'd': return check_decimal(in);
    case 't': return check_text(in.rest());
    default: return check_encoding(in);
  }
}

}  // namespace
}  // namespace tailrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  tailrace::check(tailrace::ByteReader{{reinterpret_cast<const char*>(data), size}});
  return 0;
} catch (const tailrace::DecodeError&) {
  return 0;
}
