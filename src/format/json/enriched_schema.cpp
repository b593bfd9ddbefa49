#include "format/json/enriched_schema.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "format/enriched.h"
#include "format/json/value_writer.h"

namespace tailrace {
namespace {

JsonMembers typed(std::string_view type, std::string_view name = {}) {
  JsonMembers members{{"type", json_quoted(type)}};
  if (!name.empty()) members["name"] = json_quoted(name);
  return members;
}

JsonMembers array_of(std::string_view type) {
  JsonMembers item = typed(type);
  item["optional"] = "false";
  JsonMembers array = typed("array");
  array["items"] = json_object(item);
  return array;
}

JsonMembers struct_of(std::string_view name, const std::vector<std::string>& fields) {
  JsonMembers members = typed("struct", name);
  members["fields"] = "[" + join(fields, ", ") + "]";
  return members;
}

JsonMembers decimal_of(unsigned precision, unsigned scale) {
  JsonMembers members = typed("float64", "decimal");
  members["parameters"] = fmt::format(R"({{"precision": "{}", "scale": "{}"}})", precision, scale);
  return members;
}

std::string field_of(std::string_view name, JsonMembers type, bool is_optional = false) {
  type["field"] = json_quoted(name);
  type["optional"] = is_optional ? "true" : "false";
  return json_object(type);
}

JsonMembers type_of(const Column& column) {
  switch (column.type) {
    case ColumnType::unsigned_integer:
      if (column.declared.type == "bigint") return decimal_of(20, 0);
      [[fallthrough]];
    case ColumnType::signed_integer:
    case ColumnType::year: return typed("int64");
    case ColumnType::float32:
    case ColumnType::float64: return typed("float64");
    case ColumnType::decimal: return decimal_of(column.declared.precision, column.declared.scale);
    case ColumnType::binary: return typed("bytes");
    case ColumnType::date: return typed("string", "date");
    case ColumnType::time: return typed("string", "time");
    case ColumnType::datetime:
    case ColumnType::timestamp: return typed("string", "timestamp");
    case ColumnType::json: return typed("json");
    case ColumnType::geometry: return typed("struct", "geometry");
    case ColumnType::vector: return array_of("float64");
    default: return typed("string");
  }
}

std::string column_field(const Column& column) {
  return field_of(column.name, type_of(column), column.declared.is_nullable);
}

std::string source_field(const TableSchema& table, const MessageShape& shape) {
  using enum SourceField::Kind;
  std::vector<std::string> fields;
  for (const SourceField& field : source_fields(table, shape)) {
    fields.push_back(field_of(field.name,
                              field.kind == key_names     ? array_of("string")
                              : field.kind == nanoseconds ? typed("int64")
                                                          : typed("string"),
                              field.kind == timestamp || field.kind == nanoseconds));
  }
  return field_of("source", struct_of("cockroachdb.source", fields), true);
}

}  // namespace

std::string enriched_schema(const TableSchema& table, const MessageShape& shape) {
  const std::string& name = table.name.table;
  std::vector<std::string> columns;
  for (const Column& column : table.columns) {
    if (!column.is_hidden) columns.push_back(column_field(column));
  }
  std::vector<std::string> key;
  for (const std::size_t index : table.key) key.push_back(column_field(table.columns[index]));

  std::vector<std::string> fields;
  if (shape.diff)
    fields.push_back(field_of("before", struct_of(name + ".before.value", columns), true));
  fields.push_back(field_of("after", struct_of(name + ".after.value", columns), true));
  if (shape.with_source) fields.push_back(source_field(table, shape));
  if (shape.key_in_value) fields.push_back(field_of("key", struct_of(name + ".key", key)));
  fields.push_back(field_of("ts_ns", typed("int64")));
  fields.push_back(field_of("op", typed("string")));
  if (shape.position) fields.push_back(field_of("position", typed("string")));
  if (shape.topic_in_value) fields.push_back(field_of("topic", typed("string")));
  JsonMembers envelope = struct_of("cockroachdb.envelope", fields);
  envelope["optional"] = "false";
  return json_object(envelope);
}

}  // namespace tailrace
