#include "format/debezium/values.h"

#include "change/transaction.h"
#include "format/debezium/column_rules.h"

namespace tailrace::debezium {
namespace {

// Debezium knows the commit's time only from a MySQL GTID.
WallTime source_time_of(const RowOrigin& origin) {
  const TransactionInfo& transaction = *origin.transaction;
  return transaction.gtid && std::holds_alternative<MysqlGtid>(*transaction.gtid)
             ? transaction.commit_time
             : WallTime{std::chrono::seconds{origin.event.unix_seconds}};
}

}  // namespace

Values::Values(const TableSchema& schema, const Config& config) : schema_{schema} {
  fields_.reserve(schema.columns.size());
  for (const Column& column : schema.columns) fields_.emplace_back(schema, column, config);
}

Value Values::of(const Node& node) {
  const Origin& origin = node.origin;
  half_pair_ = 0;
  const Value value = origin.kind == Origin::Kind::constant ? origin.constant.value()
                      : origin.kind < Origin::Kind::op      ? of_column(origin)
                                                            : of_fact(origin);
  return value.is_null() && node.fills_default ? node.default_value.value() : value;
}

Row Values::image_of(const Origin& origin) const {
  const bool is_removal = change_->kind == Change::Kind::remove;
  switch (origin.image) {
    case Origin::Image::before:
      return change_->kind == Change::Kind::insert ? Row{} : change_->before;
    case Origin::Image::after: return is_removal ? Row{} : change_->after;
    case Origin::Image::other: return is_removal ? change_->after : change_->before;
    case Origin::Image::keyed: break;
  }
  return change_->keyed_row();
}

Value Values::of_column(const Origin& origin) try {
  const Row row = image_of(origin);
  if (row.empty()) return {};
  if (origin.kind == Origin::Kind::image) return Value::of_int(1);
  const Value value = fields_[origin.column].convert(row[origin.column]);
  if (origin.kind != Origin::Kind::column) return part_of_geometry(value.as_bytes(), origin.kind);
  if (origin.mask == nullptr) return value;
  return origin.mask->apply(schema_.columns[origin.column], value, text_, half_pair_);
} catch (const DecodeError& error) {
  throw_for_column(schema_.name, schema_.columns[origin.column], error);
}

Value Values::of_fact(const Origin& origin) {
  static const TransactionInfo nowhere;
  const bool is_logged = change_->origin != nullptr;
  const RowOrigin place = is_logged ? *change_->origin : RowOrigin{&nowhere};
  const TransactionInfo& transaction = *place.transaction;
  const auto in_units = [&](WallTime time) {
    return Value::of_int(time.time_since_epoch().count() / origin.unit_ns);
  };
  using enum Origin::Kind;
  switch (origin.kind) {
    case op:
      return Value::of_bytes(
          Bytes{"cudr"}.substr(is_logged ? static_cast<std::size_t>(change_->kind) : 3, 1));
    case is_deleted:
      return Value::of_bytes(change_->kind == Change::Kind::remove ? "true" : "false");
    case sent_time: return in_units(sent_at_);
    case source_time:
      return in_units(std::chrono::floor<std::chrono::microseconds>(
          is_logged ? source_time_of(place) : scanned_at_));
    case snapshot: return is_logged ? Value{} : Value::of_bytes("true");
    case server_id: return Value::of_uint(transaction.server_id);
    case gtid:
      if (!transaction.gtid) return {};
      text_ = to_text(*transaction.gtid);
      return Value::of_bytes(text_);
    case file: return Value::of_bytes(transaction.begin.file);
    case pos: return Value::of_uint(place.event.offset);
    case row: return Value::of_uint(place.row_in_event);
    case thread:
      if (schema_.flavor != Flavor::mysql || transaction.thread_id == 0) return {};
      return Value::of_uint(transaction.thread_id);
    default: return {};
  }
}

}  // namespace tailrace::debezium
