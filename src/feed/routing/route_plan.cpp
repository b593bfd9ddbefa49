#include "feed/routing/route_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/name_escape.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"
#include "feed/checkpoint/topics.h"
#include "feed/former_names.h"
#include "feed/sink.h"

namespace tailrace {
namespace {

// With no `types`, any will do.
std::optional<std::size_t> column_for(std::string_view option, const std::string& name,
                                      const TableSchema& schema, const RenamedColumns& renamed,
                                      std::initializer_list<ColumnType> types = {},
                                      std::string_view type_names = {}) {
  if (name.empty()) return std::nullopt;
  // A query names its own columns, whatever becomes of the table's.
  std::optional<std::size_t> found = schema.is_query ? schema.find(name) : std::nullopt;
  if (!found) found = renamed.find(schema, name);
  if (!found) {
    throw Refused{fmt::format("{} names {}, and the feed has no such column of {}", option,
                              quoted_excerpt(name), schema.name.text()),
                  Fix{"name a column that every table of the feed has, that is not excluded, and "
                      "that its query selects"}};
  }
  if (types.size() == 0 || std::ranges::count(types, schema.columns[*found].type) != 0)
    return found;
  throw Refused{fmt::format("{} names {}.{}, which is not {}", option, schema.name.text(),
                            schema.columns[*found].name, type_names),
                Fix{"name another column, or compute one with AS SELECT"}};
}

// The format masks a message's value, and never sees its topic or its headers.
void require_unmasked(const TableSchema& schema, const Column& column, const ColumnTest& masks) {
  if (!is_masked(schema.name, column, masks)) return;
  throw Refused{
      fmt::format("{}.{} would show in topics or headers, and envelope_config masks or excludes it",
                  schema.name.text(), column.name),
      Fix{"route by another column, or mask this one with mask_columns"}};
}

}  // namespace

RoutePlan::RoutePlan(const SchemaPtr& schema, const RouteOptions& options,
                     const RenamedColumns& renamed, const SinkTraits& sink) {
  using enum ColumnType;
  key_ = column_for("key_column", options.key_column, *schema, renamed);
  topic_ = column_for("topic_column", options.topic_column, *schema, renamed,
                      {text, binary, enumeration, signed_integer, unsigned_integer},
                      "text, an ENUM or an integer");
  headers_ = column_for("headers_json_column_name", options.headers_column, *schema, renamed,
                        {json, text, binary}, "JSON or text");
  for (const std::optional<std::size_t> index : {topic_, headers_}) {
    if (index && sink.masks) require_unmasked(*schema, schema->columns[*index], sink.masks);
  }

  TableSchema shown = *schema;
  for (std::size_t i = 0; i < shown.columns.size(); ++i) {
    Column& column = shown.columns[i];
    column.is_hidden |= i == headers_;
    if (!column.declared.unlogged.is_virtual) continue;
    const bool is_key = i == key_ || std::ranges::count(shown.key, i) != 0;
    column.is_hidden |= options.virtual_columns == VirtualColumns::omitted;
    if (options.virtual_columns != VirtualColumns::null || is_key) continue;
    column.declared.is_nullable = true;
    nulled_.push_back(i);
  }
  digest_ = columns_digest(shown, sink.shows_declared_types);
  schema_ = std::make_shared<const TableSchema>(shown);
  if (!key_) return;
  shown.key = {*key_};
  key_schema_ = std::make_shared<const TableSchema>(std::move(shown));
}

Change RoutePlan::shown(const Change& row) {
  Change change = row;
  change.schema = schema_;
  if (nulled_.empty()) return change;
  const auto with_nulls = [&](Row image, std::vector<Value>& values) -> Row {
    if (image.empty()) return image;
    values.assign(image.begin(), image.end());
    for (const std::size_t i : nulled_) values[i] = {};
    return values;
  };
  change.before = with_nulls(row.before, before_);
  change.after = with_nulls(row.after, after_);
  return change;
}

std::optional<std::string> RoutePlan::topic_of(Row row) const {
  if (!topic_ || row[*topic_].is_null()) return "";
  const Column& column = schema_->columns[*topic_];
  const Value& value = row[*topic_];
  if (column.type == ColumnType::signed_integer) return std::to_string(value.as_int());
  if (column.type == ColumnType::unsigned_integer) return std::to_string(value.as_uint());
  if (column.type == ColumnType::enumeration && value.as_uint() == 0) return "";
  const Bytes stored = column.type == ColumnType::enumeration
                           ? Bytes{column.labels.at(value.as_uint() - 1)}
                           : value.as_bytes();
  std::string name =
      column.type == ColumnType::binary ? std::string{stored} : column.charset.to_utf8(stored);
  if (name.size() > longest_topic_bytes || !is_utf8(name)) return std::nullopt;
  return name;
}

void RoutePlan::refuse_topic() const {
  refuse(topic_.value(),
         fmt::format("a topic's name, of up to {} bytes of text", longest_topic_bytes));
}

RecordHeaders RoutePlan::headers_of(const Change& row) const {
  RecordHeaders headers;
  if (!headers_ || row.keyed_row()[*headers_].is_null()) return headers;
  const Charset& charset = schema_->columns[*headers_].charset;
  const std::string document = charset.to_utf8(row.keyed_row()[*headers_].as_bytes());
  if (!add_json_headers(headers, document) && row.kind != Change::Kind::remove)
    refuse(*headers_, "a JSON object, which headers are made from");
  return headers;
}

void RoutePlan::refuse(std::size_t column, std::string_view what) const {
  throw RowRefused{fmt::format("a value of {}.{} is not {}", schema_->name.text(),
                               schema_->columns[column].name, what),
                   Fix{"mend what writes that column, and skip the row or rescan the table"}};
}

}  // namespace tailrace
