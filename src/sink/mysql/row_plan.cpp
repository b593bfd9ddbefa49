#include "sink/mysql/row_plan.h"

#include <fmt/core.h>

#include "base/digits.h"
#include "base/text.h"
#include "sink/mysql/target_tables.h"
#include "sink/sink.h"
#include "source/mysql/sql_text.h"

namespace tailrace::mysql {
namespace {

bool have_equal_labels(const Column& a, const Column& b) {
  return std::ranges::equal(a.labels, b.labels, [&](const std::string& x, const std::string& y) {
    return a.charset.to_utf8(x) == b.charset.to_utf8(y);
  });
}

}  // namespace

RowPlan::RowPlan(SchemaPtr schema, const TableDescription& to)
    : schema_{std::move(schema)}, key_{*schema_}, table_{quote_name(to.schema.name)} {
  const auto refuse = [&](const std::string& problem) {
    return MessageRefused{fmt::format("{} on the target {}", to.schema.name.text(), problem),
                          Fix{"alter it to match the source, or drop it before a rescan"}};
  };
  std::vector<std::string> names;
  std::vector<std::size_t> places(schema_->columns.size());
  for (std::size_t i = 0; i < schema_->columns.size(); ++i) {
    const Column& column = schema_->columns[i];
    if (column.excluded) continue;
    const std::optional<std::size_t> there = find_column(to.schema, column.name);
    if (!there) throw refuse("has no column " + column.name);
    places[i] = *there;
    const TableDescription::ColumnFacts& facts = to.facts[*there];
    if (facts.is_generated) continue;
    const Column& theirs = to.schema.columns[*there];
    if (!is_of_one_kind(column, theirs))
      throw refuse("has another type or charset for " + column.name);
    // Two labels can be equal under the collation, and only their numbers tell them apart.
    const bool by_number =
        !column.labels.empty() && !facts.has_doubtful_labels && have_equal_labels(column, theirs);
    // Naming some charsets draws a warning, which would hide among those that matter.
    const bool is_in_own_charset = column.type == ColumnType::text && !column.charset.is_utf8();
    written_.push_back({i, by_number                   ? Form::label_number
                           : facts.data_type == "json" ? Form::document
                           : is_in_own_charset         ? Form::stored_bytes
                                                       : Form::literal});
    names.push_back(quote_name(column.name));
  }
  const auto place_of = [&](std::size_t index) { return places[index]; };
  if (schema_->key.empty() || !std::ranges::equal(schema_->key, to.schema.key, {}, place_of)) {
    throw refuse("has another key than these rows");
  }
  columns_ = join(names, ",");
}

unsigned RowPlan::append_values(Buffer& out, Row row) const {
  unsigned zero_enums = 0;
  out.append('(');
  for (const Written& each : written_) {
    if (&each != written_.data()) out.append(',');
    const Column& column = schema_->columns[each.index];
    const Value& value = row[each.index];
    zero_enums += column.type == ColumnType::enumeration && value == Value::of_uint(0) ? 1 : 0;
    if (each.form == Form::literal || value.is_null()) {
      append_literal(out, column, value);
    } else if (each.form == Form::stored_bytes) {
      out.append("_binary");
      append_quoted(out, value.as_bytes());
    } else if (each.form == Form::document) {
      append_document(out, value.as_bytes());
    } else {
      out.advance_to(write_integer(out.room(max_integer_bytes), value.as_uint()));
    }
  }
  out.append(')');
  return zero_enums;
}

std::string RowPlan::insert_sql(bool is_lenient) const {
  return fmt::format("INSERT {}INTO {} ({}) VALUES ", is_lenient ? "IGNORE " : "", table_,
                     columns_);
}

std::string RowPlan::delete_sql(std::span<const std::string_view> keys) const {
  return "DELETE FROM " + table_ + " WHERE " + key_.matching(keys);
}

}  // namespace tailrace::mysql
