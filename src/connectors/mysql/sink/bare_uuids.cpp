#include "connectors/mysql/sink/bare_uuids.h"

#include <algorithm>
#include <cctype>

#include "base/text/text.h"

namespace tailrace::mysql {
namespace {

constexpr int uuid_digits = 32;

}  // namespace

bool holds_bare_uuids(const Column& on_target) {
  const std::string_view charset = on_target.charset.name();
  return on_target.declared.type == "char" && on_target.declared.length == uuid_digits &&
         (on_target.charset.is_utf8() || charset == "latin1" || charset == "ascii");
}

bool loses_dashes(const Column& from, const TableSchema& on_target) {
  const auto there = from.type == ColumnType::uuid ? on_target.find(from.name) : std::nullopt;
  return there && holds_bare_uuids(on_target.columns[*there]);
}

bool has_dashed_uuid(Bytes text) {
  constexpr Bytes form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](unsigned char given, char wanted) {
    return wanted == 'x' ? std::isxdigit(given) != 0 : given == '-';
  };
  return !std::ranges::search(text, form, fits).empty();
}

BareUuids::BareUuids(const TableSchema& on_target) {
  std::ranges::copy_if(on_target.columns, std::back_inserter(bare_.columns), holds_bare_uuids);
}

void BareUuids::switch_to(const SchemaPtr& schema) {
  if (schema == given_) return;
  given_ = converted_ = schema;
  indexes_.clear();
  if (bare_.columns.empty()) return;
  TableSchema converted = *schema;
  for (std::size_t i = 0; i < converted.columns.size(); ++i) {
    Column& column = converted.columns[i];
    const auto there = column.type == ColumnType::uuid ? bare_.find(column.name) : std::nullopt;
    if (!there) continue;
    column.type = ColumnType::text;
    column.charset = bare_.columns[*there].charset;
    column.declared = bare_.columns[*there].declared;
    indexes_.push_back(i);
  }
  if (!indexes_.empty()) converted_ = std::make_shared<const TableSchema>(std::move(converted));
}

Row BareUuids::convert(Row row, Room& room) const {
  if (row.empty() || indexes_.empty()) return row;
  room.values.assign(row.begin(), row.end());
  room.digits.resize(indexes_.size() * uuid_digits);
  char* at = room.digits.data();
  for (const std::size_t index : indexes_) {
    if (!row[index].has_bytes()) continue;
    const char* start = at;
    at = std::ranges::copy(to_hex(row[index].as_bytes()).substr(0, uuid_digits), at).out;
    room.values[index] = Value::of_bytes({start, at});
  }
  return room.values;
}

SchemaPtr BareUuids::of(const SchemaPtr& schema) {
  switch_to(schema);
  return converted_;
}

Row BareUuids::of(const SchemaPtr& schema, Row row) {
  switch_to(schema);
  return convert(row, after_);
}

const Change& BareUuids::of(const Change& change) {
  switch_to(change.schema);
  if (indexes_.empty()) return change;
  change_ = change;
  change_.schema = converted_;
  change_.before = convert(change.before, before_);
  change_.after = convert(change.after, after_);
  return change_;
}

}  // namespace tailrace::mysql
