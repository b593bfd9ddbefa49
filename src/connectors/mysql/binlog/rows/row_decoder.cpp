#include "connectors/mysql/binlog/rows/row_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "connectors/mysql/binlog/events/compression.h"
#include "connectors/mysql/binlog/values/binary_json.h"
#include "connectors/mysql/binlog/values/temporal.h"

namespace tailrace::mysql::binlog {
namespace {

bool bit_at(Bytes bitmap, std::size_t index) { return (bitmap[index / 8] >> index % 8 & 1) != 0; }

Bytes read_bitmap(ByteReader& reader, std::size_t bits) { return reader.bytes((bits + 7) / 8); }

std::uint8_t checked(unsigned size, unsigned least, unsigned most, const LoggedColumn& logged) {
  if (size < least || size > most) {
    throw DecodeError{
        fmt::format("column {} has a width of {} in the table map; it must be {} to {}",
                    logged.column.name, size, least, most)};
  }
  return static_cast<std::uint8_t>(size);
}

[[gnu::noinline]] void check_labels(std::uint64_t value, const LoggedColumn& logged) {
  const bool is_set = logged.column.type == ColumnType::set;
  const std::size_t labels = logged.column.labels.size();
  if (is_set ? labels < 64 && value >> labels != 0 : value > labels) {
    throw DecodeError{
        fmt::format("column {} has a value beyond its {} labels", logged.column.name, labels)};
  }
  for (const std::size_t label : logged.doubtful_labels) {
    if (is_set ? (value >> label & 1) != 0 : value == label + 1) {
      throw DoubtfulLabel{logged.column.name, value};
    }
  }
}

// The log drops the zero bytes at the end of a BINARY(n).
[[gnu::noinline]] Bytes pad(Bytes stored, const LoggedColumn& logged, Arena& arena) {
  const std::size_t width = logged.mapped.width;
  if (stored.size() == width) return stored;
  if (stored.size() > width) {
    throw DecodeError{fmt::format("column {} has a value of {} bytes, but holds only {}",
                                  logged.column.name, stored.size(), width)};
  }
  char* padded = arena.allocate(width);
  std::fill(std::copy(stored.begin(), stored.end(), padded), padded + width, '\0');
  return {padded, width};
}

[[gnu::noinline]] Value inflated(Bytes stored, Arena& arena) {
  return Value::of_bytes(inflate_column(stored, arena));
}

}  // namespace

[[gnu::noinline]] void throw_bad_time() { throw DecodeError{"a date or time is out of range"}; }

DoubtfulLabel::DoubtfulLabel(const std::string& column_name, std::uint64_t stored)
    : DecodeError{"column " + column_name +
                      " uses a label that the binlog does not give, the catalog shows with a '?', "
                      "and no row of the table has now",
                  full_metadata_fix()},
      column{column_name},
      value{stored} {}

RowDecoder::RowDecoder(TableLayout layout) : layout_{std::move(layout)} {
  const TableSchema& schema = *layout_.schema;
  for (const LoggedColumn& logged : layout_.columns) {
    const Step step = plan(logged);
    Step skip = step;
    skip.op = step.prefixed ? Op::skip_prefixed : Op::skip_fixed;
    const bool essential =
        logged.slot == layout_.row_end_slot || std::ranges::count(schema.key, logged.slot) != 0;
    whole_.push_back(essential || logged.is_wanted ? step : skip);
    // Without a key, all of a row's values tell it from others.
    key_only_.push_back(schema.key.empty() ? whole_.back() : essential ? step : skip);
  }
}

RowDecoder::Step RowDecoder::plan(const LoggedColumn& logged) {
  const MappedColumn& mapped = logged.mapped;
  const ColumnType type = logged.column.type;
  const auto slot = static_cast<std::uint32_t>(logged.slot);
  const auto fixed = [&](Op op, std::size_t size) {
    return Step{.op = op, .size = static_cast<std::uint8_t>(size), .slot = slot, .logged = &logged};
  };
  const auto prefixed = [&](Op op, std::size_t size) {
    Step step = fixed(mapped.compressed ? Op::compressed : op, size);
    step.prefixed = true;
    return step;
  };
  const auto fraction_bytes = [&] { return (checked(mapped.scale, 0, 6, logged) + 1) / 2; };
  const Op integer =
      type == ColumnType::unsigned_integer ? Op::unsigned_integer : Op::signed_integer;
  const bool is_text = type == ColumnType::text || type == ColumnType::json;

  switch (mapped.type) {
    case FieldType::tiny: return fixed(integer, 1);
    case FieldType::short_int: return fixed(integer, 2);
    case FieldType::int24: return fixed(integer, 3);
    case FieldType::long_int: return fixed(integer, 4);
    case FieldType::long_long: return fixed(integer, 8);
    case FieldType::year: return fixed(Op::year, 1);
    case FieldType::bit: return fixed(Op::bit, (checked(mapped.width, 1, 64, logged) + 7) / 8);
    case FieldType::float32: return fixed(Op::float32, 4);
    case FieldType::float64: return fixed(Op::float64, 8);
    case FieldType::decimal: {
      const DecimalLayout decimal{mapped.width, mapped.scale};
      Step step = fixed(Op::decimal, decimal.stored_bytes());
      step.decimal = decimal;
      return step;
    }
    case FieldType::enumeration:
    case FieldType::set: {
      Step step = fixed(Op::label, checked(mapped.width, 1, 8, logged));
      if (type == ColumnType::enumeration && logged.doubtful_labels.empty()) {
        step.sure_labels = static_cast<std::uint32_t>(logged.column.labels.size() + 1);
      }
      return step;
    }
    case FieldType::date: return fixed(Op::date, 3);
    case FieldType::time: return fixed(Op::time, 3 + fraction_bytes());
    case FieldType::datetime: return fixed(Op::datetime, 5 + fraction_bytes());
    case FieldType::timestamp: return fixed(Op::timestamp, 4 + fraction_bytes());
    case FieldType::string:
      return prefixed(is_text ? Op::bytes : Op::padded, mapped.width > 255 ? 2 : 1);
    case FieldType::varchar: return prefixed(Op::bytes, mapped.width > 255 ? 2 : 1);
    case FieldType::json: return prefixed(Op::json, checked(mapped.width, 1, 4, logged));
    default: return prefixed(Op::bytes, checked(mapped.width, 1, 4, logged));
  }
}

[[gnu::always_inline]] inline Value RowDecoder::read_value(const Step& step, ByteReader& image,
                                                           Arena& arena) {
  switch (step.op) {
    case Op::skip_fixed: image.skip(step.size); return {};
    case Op::skip_prefixed: image.skip(image.uint_le(step.size)); return {};
    case Op::signed_integer: {
      const unsigned spare_bits = 64 - 8 * step.size;
      return Value::of_int(static_cast<std::int64_t>(image.uint_le(step.size) << spare_bits) >>
                           spare_bits);
    }
    case Op::unsigned_integer: return Value::of_uint(image.uint_le(step.size));
    case Op::year: {
      const unsigned stored = image.u8();
      return Value::of_uint(stored == 0 ? 0 : 1900 + stored);
    }
    case Op::bit: return Value::of_uint(image.uint_be(step.size));
    case Op::float32: return Value::of_double(image.f32le() + zero_);
    case Op::float64: return Value::of_double(image.f64le() + zero_);
    case Op::decimal: {
      char* text = arena.allocate(DecimalLayout::max_text_bytes);
      return Value::of_bytes({text, step.decimal.write_text(text, image.bytes(step.size))});
    }
    case Op::label: {
      const std::uint64_t value = image.uint_le(step.size);
      if (value >= step.sure_labels) check_labels(value, *step.logged);
      return Value::of_uint(value);
    }
    case Op::date: return Value::of_civil(read_date(image));
    case Op::time: return Value::of_int(read_time(image, step.size - 3));
    case Op::datetime: return Value::of_civil(read_datetime(image, step.size - 5));
    case Op::timestamp: return Value::of_civil(read_timestamp(image, step.size - 4));
    case Op::bytes: return Value::of_bytes(image.bytes(image.uint_le(step.size)));
    case Op::padded: return Value::of_bytes(pad(step.stored(image), *step.logged, arena));
    case Op::compressed: return inflated(step.stored(image), arena);
    case Op::json: return spelled(step.stored(image), arena);
  }
  __builtin_unreachable();
}

[[gnu::noinline]] Value RowDecoder::spelled(Bytes document, Arena& arena) {
  json_.clear();
  append_binary_json(json_, document, layout_.marks_json);
  return take_json(arena);
}

Value RowDecoder::take_json(Arena& arena) {
  if (json_.size() > max_event_bytes) {
    throw DecodeError{"a JSON document's text is past the limit of 1 GiB"};
  }
  return Value::of_bytes(arena.copy(json_.view()), Value::Tag::spelled_json);
}

// An image is a bitmap of the columns that are NULL, low bit first, then the other values.
[[gnu::flatten]] void RowDecoder::read_by(const std::vector<Step>& steps, ByteReader& image,
                                          std::span<Value> values, Arena& arena) {
  // A local copy stays in registers, as long as no call that takes it is left a call.
  ByteReader reader = image;
  const Bytes nulls = read_bitmap(reader, steps.size());
  std::size_t index = 0;
  for (const Step& step : steps) {
    Value& value = values[step.slot];
    value = bit_at(nulls, index++) ? Value{} : read_value(step, reader, arena);
  }
  image = reader;
}

// Such an image starts with packed options. If bit 0 is set, a bitmap follows with a bit for each
// JSON column, set where the value is a list of diffs (MySQL's rpl_record.cc).
void RowDecoder::read_partial(ByteReader before, ByteReader& image, std::span<Value> values,
                              Arena& arena) {
  if ((image.packed() & 1) == 0) {
    read(image, values, arena);
    return;
  }
  const auto is_json = [](const Step& step) { return step.logged->mapped.type == FieldType::json; };
  const Bytes partial = read_bitmap(image, std::ranges::count_if(whole_, is_json));
  const Bytes nulls = read_bitmap(image, whole_.size());
  const Bytes nulls_before = read_bitmap(before, whole_.size());
  std::size_t json_index = 0;
  for (std::size_t i = 0; i < whole_.size(); ++i) {
    const Step& step = whole_[i];
    const auto old = bit_at(nulls_before, i) ? std::nullopt : std::optional{step.stored(before)};
    const bool is_diff = is_json(step) && bit_at(partial, json_index++);
    Value& value = values[step.slot];
    if (bit_at(nulls, i)) {
      value = {};
    } else if (!is_diff || step.op != Op::json) {
      value = read_value(step, image, arena);
    } else if (old) {
      json_.clear();
      append_patched_json(json_, *old, image.bytes(image.u32le()), layout_.marks_json);
      value = take_json(arena);
    } else {
      throw DecodeError{"column " + step.logged->column.name + " has a partial update of NULL"};
    }
  }
}

}  // namespace tailrace::mysql::binlog
