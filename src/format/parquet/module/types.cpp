#include <arrow/type.h>

#include "format/parquet/module/apache.h"

namespace tailrace::parquet {
namespace {

using Logical = apache::LogicalType;

bool is_plain_integer(const Logical& logical) {
  return logical.is_none() ||
         (logical.is_int() && static_cast<const apache::IntLogicalType&>(logical).is_signed());
}

}  // namespace

apache::schema::NodePtr node_for(const Field& field) {
  using apache::Repetition;
  using apache::schema::GroupNode;
  using apache::schema::PrimitiveNode;
  const auto repetition = field.is_required ? Repetition::REQUIRED : Repetition::OPTIONAL;
  const auto as = [&](apache::Type::type physical, auto logical, int bytes = -1) {
    return PrimitiveNode::Make(field.name, repetition, std::move(logical), physical, bytes,
                               field.id);
  };
  switch (field.type) {
    case Type::int32: return as(apache::Type::INT32, Logical::None());
    case Type::int64: return as(apache::Type::INT64, Logical::None());
    case Type::uint64: return as(apache::Type::INT64, Logical::Int(64, false));
    case Type::float32: return as(apache::Type::FLOAT, Logical::None());
    case Type::float64: return as(apache::Type::DOUBLE, Logical::None());
    case Type::date: return as(apache::Type::INT32, Logical::Date());
    case Type::timestamp:
    case Type::timestamptz:
      return as(apache::Type::INT64,
                Logical::Timestamp(field.type == Type::timestamptz, Logical::TimeUnit::MICROS));
    case Type::decimal: {
      const auto precision = static_cast<int>(field.precision);
      const auto logical = Logical::Decimal(precision, static_cast<int>(field.scale));
      if (precision <= 9) return as(apache::Type::INT32, logical);
      if (precision <= 18) return as(apache::Type::INT64, logical);
      return as(apache::Type::FIXED_LEN_BYTE_ARRAY, logical,
                arrow::DecimalType::DecimalSize(precision));
    }
    case Type::string: return as(apache::Type::BYTE_ARRAY, Logical::String());
    case Type::json: return as(apache::Type::BYTE_ARRAY, Logical::JSON());
    case Type::binary: return as(apache::Type::BYTE_ARRAY, Logical::None());
    case Type::float_list: break;
  }
  const auto element = PrimitiveNode::Make("element", Repetition::OPTIONAL, Logical::None(),
                                           apache::Type::FLOAT, -1, field.element_id);
  return GroupNode::Make(field.name, repetition,
                         {GroupNode::Make("list", Repetition::REPEATED, {element})},
                         Logical::List(), field.id);
}

bool can_read_as(const apache::ColumnDescriptor& column, const Field& field) {
  const apache::Type::type physical = column.physical_type();
  const Logical& logical = *column.logical_type();
  if (field.type == Type::float_list)
    return physical == apache::Type::FLOAT && column.max_repetition_level() == 1;
  if (column.max_repetition_level() != 0 || column.path()->ToDotVector().size() != 1) return false;
  switch (field.type) {
    case Type::int64:
      if (physical == apache::Type::INT64) return is_plain_integer(logical);
      [[fallthrough]];
    case Type::int32: return physical == apache::Type::INT32 && is_plain_integer(logical);
    case Type::uint64: return logical.Equals(*Logical::Int(64, false));
    case Type::float64:
      if (physical == apache::Type::DOUBLE) return true;
      [[fallthrough]];
    case Type::float32: return physical == apache::Type::FLOAT;
    case Type::date: return logical.is_date();
    case Type::timestamp:
    case Type::timestamptz:
      return logical.is_timestamp() &&
             static_cast<const apache::TimestampLogicalType&>(logical).time_unit() ==
                 Logical::TimeUnit::MICROS;
    case Type::decimal:
      return logical.is_decimal() && column.type_scale() == static_cast<int>(field.scale) &&
             column.type_precision() <= static_cast<int>(field.precision);
    default: return physical == apache::Type::BYTE_ARRAY && !logical.is_decimal();
  }
}

}  // namespace tailrace::parquet
