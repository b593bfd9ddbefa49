#include "copy/verify/lake/record_shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/byte_reader.h"
#include "base/text/json_text.h"
#include "base/text/text.h"
#include "change/text/temporal_text.h"
#include "format/json/float_text.h"

namespace tailrace::migrate {
namespace {

using parquet::Field;

constexpr std::int64_t microseconds_per_day = 86'400'000'000;

std::vector<std::size_t> places_in(const lake::Layout& layout, const std::vector<Field>& fields) {
  std::vector<std::size_t> places;
  places.reserve(fields.size());
  for (const Field& field : fields)
    places.push_back(layout.find(field.name) - layout.fields.data());
  return places;
}

std::string decimal_text(parquet::Int128 number, unsigned scale) {
  std::string digits =
      fmt::format("{:0{}}", number < 0 ? -RowHash(number) : RowHash(number), scale + 1);
  if (scale != 0) digits.insert(digits.size() - scale, ".");
  return number < 0 ? "-" + digits : digits;
}

// Another writer may have left a time that no server holds, which is then shown as its number.
std::string moment_text(std::int64_t number, parquet::Type type) {
  using namespace std::chrono;
  constexpr std::int64_t first_day = sys_days{year{0} / 1 / 1}.time_since_epoch().count();
  constexpr std::int64_t last_day = sys_days{year{9999} / 12 / 31}.time_since_epoch().count();
  const bool is_date = type == parquet::Type::date;
  const std::int64_t day = is_date ? number : floor<days>(microseconds{number}).count();
  if (day < first_day || day > last_day) return std::to_string(number);
  const year_month_day date{sys_days{days{day}}};
  const hh_mm_ss time{microseconds{is_date ? 0 : number - day * microseconds_per_day}};
  CivilTime civil{};
  civil.year = static_cast<int>(date.year());
  civil.month = static_cast<unsigned>(date.month());
  civil.day = static_cast<unsigned>(date.day());
  civil.hour = time.hours().count();
  civil.minute = time.minutes().count();
  civil.second = time.seconds().count();
  civil.microsecond = time.subseconds().count();
  char text[max_temporal_bytes];
  const char* end = is_date ? write_date(text, civil) : write_datetime(text, civil, 'T');
  return fmt::format("\"{}{}\"", Bytes{text, end}, type == parquet::Type::timestamptz ? "Z" : "");
}

void append_floats(Buffer& out, ByteReader floats) {
  out.append('[');
  while (!floats.empty()) {
    append_json_float(out, floats.f32le());
    if (!floats.empty()) out.append(", ");
  }
  out.append(']');
}

void append_shown_cell(Buffer& out, const Field& field, const parquet::Cell& cell) {
  using enum parquet::Type;
  if (cell.is_null()) return out.append("null");
  switch (field.type) {
    case int32:
    case int64: return out.append(std::to_string(cell.as<std::int64_t>()));
    case uint64: return out.append(std::to_string(cell.as<std::uint64_t>()));
    case float32: return append_json_float(out, static_cast<float>(cell.as<double>()));
    case float64: return append_json_float(out, cell.as<double>());
    case date:
    case timestamp:
    case timestamptz: return out.append(moment_text(cell.as<std::int64_t>(), field.type));
    case decimal: return out.append(decimal_text(cell.as<parquet::Int128>(), field.scale));
    case string:
    case json: return append_json_string(out, cell.value);
    case binary: return append_json_string(out, "\\x" + to_hex(cell.value));
    case float_list: return append_floats(out, ByteReader{cell.value});
  }
}

}  // namespace

std::string misfit_of(const lake::Layout& source, const lake::Layout& lake) {
  std::vector<std::string> causes;
  for (const Field& field : source.fields) {
    const Field* copy = lake.find(field.name);
    if (copy == nullptr) {
      causes.push_back("lacks the column " + field.name);
    } else if (lake::type_name(*copy) != lake::type_name(field)) {
      causes.push_back(fmt::format("has the column {} as {} and not as {}", field.name,
                                   lake::type_name(*copy), lake::type_name(field)));
    }
  }
  for (const Field& field : lake.fields) {
    if (source.find(field.name) == nullptr || lake.find(field.name) != &field)
      causes.push_back("has an extra column " + field.name);
  }
  return join(causes, ", ");
}

RecordHasher::RecordHasher(const lake::Layout& source, const lake::Layout& given, const Hmac& hmac)
    : hmac_{&hmac},
      row_order_{places_in(given, source.fields)},
      key_order_{places_in(given, source.identifying_fields())} {
  for (const Field& field : given.fields) types_.push_back(field.type);
}

RecordHasher::Hashed RecordHasher::of(Bytes record) {
  cells_.clear();
  for (const parquet::Type type : types_) cells_.push_back(parquet::take_cell(record, type).whole);
  const auto joined = [&](const std::vector<std::size_t>& order) {
    joined_.clear();
    for (const std::size_t place : order) joined_.append(cells_[place]);
    return joined_.view();
  };
  Hashed hashed;
  std::memcpy(&hashed.hash, hmac_->of(joined(row_order_)).data(), sizeof hashed.hash);
  hashed.key = joined(key_order_);
  return hashed;
}

std::string shown_key(const lake::Layout& source, Bytes key,
                      const std::set<std::string>& redacted) {
  Buffer out;
  for (const Field& field : source.identifying_fields()) {
    if (!out.empty()) out.append(", ");
    const parquet::Cell cell = parquet::take_cell(key, field.type);
    redacted.contains(field.name) ? out.append(R"("redacted")")
                                  : append_shown_cell(out, field, cell);
  }
  return fmt::format("[{}]", out.view());
}

}  // namespace tailrace::migrate
