#include "format/records/avro_records.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/avro/binary.h"

namespace tailrace::records {
namespace {

// Readers of a stream never search for the marker, so it need not be random.
constexpr Bytes sync_marker = "tailrace records";
static_assert(sync_marker.size() == 16);

enum Branch { null_branch, typed_branch, overflow_branch };

using avro::append_long;
using avro::append_sized;

template <typename Real>
bool append_real(Buffer& out, std::optional<Real> number) {
  if (!number) return false;
  append_long(out, typed_branch);
  avro::append_real(out, *number);
  return true;
}

// Whether the double nearest to a decimal prints as that decimal again.
bool fits_double(Bytes decimal) {
  const std::size_t first = decimal.find_first_of("123456789");
  if (first == Bytes::npos) return true;
  const Bytes digits = decimal.substr(first, decimal.find_last_of("123456789") + 1 - first);
  return std::ranges::count_if(digits, is_digit) <= std::numeric_limits<double>::digits10;
}

}  // namespace

AvroRecords::AvroRecords(SchemaPtr schema)
    : schema_{std::move(schema)}, fields_{fields_of(*schema_, Dialect::avro)} {
  for (const Column& column : schema_->columns) texts_.emplace_back(schema_->name, column);
}

void AvroRecords::append(Buffer& out, const Head& head, Row row) {
  for (const std::uint64_t number : head.numbers) {
    if (number > INT64_MAX) throw DecodeError{"a GTID's sequence is past what Avro holds"};
    append_long(out, static_cast<std::int64_t>(number));
  }
  append_long(out, static_cast<std::int64_t>(head.event_type));
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    try {
      append_value(out, i, row[i]);
    } catch (const DecodeError& error) {
      throw_for_column(schema_->name, schema_->columns[i], error);
    }
  }
}

void AvroRecords::append_value(Buffer& out, std::size_t column, const Value& value) {
  if (value.is_null()) return append_long(out, null_branch);
  const Field& field = fields_[column];
  ValueText& text = texts_[column];
  if (field.type == AvroType::string || field.type == AvroType::bytes) {
    append_long(out, typed_branch);
    return append_sized(out, field.type == AvroType::bytes ? text.bytes(value, scratch_)
                                                           : text.string(value, scratch_));
  }
  if (append_number(out, column, value)) return;
  if (!field.may_overflow) throw DecodeError{"a number does not fit its declared type"};
  append_long(out, overflow_branch);
  append_sized(out, text.string(value, scratch_));
}

bool AvroRecords::append_number(Buffer& out, std::size_t column, const Value& value) {
  const Field& field = fields_[column];
  const Bytes digits = value.as_bytes();
  const bool is_spelled = value.has_bytes();
  if (field.type == AvroType::float32) {
    return append_real(out, is_spelled ? parse_number<float>(digits)
                                       : std::optional{static_cast<float>(value.as_double())});
  }
  if (field.type == AvroType::float64) {
    if (field.may_overflow && !fits_double(digits)) return false;
    return append_real(
        out, is_spelled ? parse_number<double>(digits) : std::optional{value.as_double()});
  }
  const std::optional<std::int64_t> number =
      is_spelled ? parse_number<std::int64_t>(digits) : value.as_int();
  const bool is_unsigned = schema_->columns[column].type == ColumnType::unsigned_integer;
  if (!number || (is_unsigned && *number < 0)) return false;
  append_long(out, typed_branch);
  append_long(out, *number);
  return true;
}

// `Obj`, 1; a map of metadata, as a count, its pairs and 0; the marker (Avro 1.11, "Object
// Container Files").
void append_avro_header(Buffer& out, std::string_view schema_json) {
  out.append("Obj\x01");
  append_long(out, 2);
  for (const Bytes part : std::array<Bytes, 4>{"avro.codec", "null", "avro.schema", schema_json}) {
    append_sized(out, part);
  }
  append_long(out, 0);
  out.append(sync_marker);
}

void append_avro_block(Buffer& out, std::uint64_t count, Bytes records) {
  append_long(out, static_cast<std::int64_t>(count));
  append_sized(out, records);
  out.append(sync_marker);
}

}  // namespace tailrace::records
