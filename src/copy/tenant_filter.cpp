#include "copy/tenant_filter.h"

#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::migrate {
namespace {

bool is_whole_number(const Column& column) { return column.type <= ColumnType::unsigned_integer; }

// Nothing for a number that the other type cannot hold.
std::optional<Value> as_type_of(const Column& wanted, const Column& given, const Value& value) {
  if (value.is_null() || wanted.type == given.type) return value;
  if (given.type == ColumnType::signed_integer) {
    if (value.as_int() < 0) return std::nullopt;
    return Value::of_uint(static_cast<std::uint64_t>(value.as_int()));
  }
  if (value.as_uint() > INT64_MAX) return std::nullopt;
  return Value::of_int(static_cast<std::int64_t>(value.as_uint()));
}

}  // namespace

// A table on the target may have more columns, or have them in another order.
void TenantFilter::switch_to(const SchemaPtr& schema) {
  const std::vector<Column>& columns = predicate_.value().schema()->columns;
  schema_ = schema;
  fits_ = true;
  places_.clear();
  values_.assign(columns.size(), Value{});
  for (std::size_t i = 0; i < columns.size() && fits_; ++i) {
    if (!mysql::names_column(sql_, columns[i].name)) continue;
    const std::optional<std::size_t> place = schema->find(columns[i].name);
    const Column* given = place ? &schema->columns[*place] : nullptr;
    fits_ = given != nullptr &&
            ((is_whole_number(*given) && is_whole_number(columns[i])) ||
             (given->type == columns[i].type && given->charset == columns[i].charset &&
              given->labels.size() == columns[i].labels.size()));
    places_[i] = place.value_or(0);
  }
}

std::optional<bool> TenantFilter::has(const SchemaPtr& schema, Row row) {
  if (!predicate_) return true;
  if (schema != schema_) switch_to(schema);
  if (!fits_) return std::nullopt;
  for (const auto& [index, place] : places_) {
    const std::optional<Value> value =
        as_type_of(predicate_->schema()->columns[index], schema->columns[place], row[place]);
    if (!value) return std::nullopt;
    values_[index] = *value;
  }
  return predicate_->matches(values_);
}

std::optional<bool> TenantFilter::is_changed_by(const Change& change) {
  const std::optional<bool> is_own = has(change.schema, change.keyed_row());
  return is_own == false && change.kind == Change::Kind::update ? has(change.schema, change.before)
                                                                : is_own;
}

}  // namespace tailrace::migrate
