#include "compat/maxscale/line_reader.h"

#include <algorithm>
#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value_to.hpp>
#include <map>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::maxscale {
namespace {

namespace json = boost::json;

constexpr std::size_t max_columns = 8192;
constexpr std::size_t max_schema_bytes = 4 << 20;
constexpr std::array<std::string_view, 6> fixed_fields{"domain",       "server_id", "sequence",
                                                       "event_number", "timestamp", "event_type"};

struct Member {
  std::string name;
  std::optional<std::string> text;
  bool is_number = false;
};

// Takes one flat object. Unlike a parsed document, it keeps each number's digits.
struct FlatObject {
  using Text = json::string_view;
  using Code = json::error_code&;

  static constexpr std::size_t max_object_size = max_columns;
  static constexpr std::size_t max_array_size = 0;
  static constexpr std::size_t max_key_size = 1024;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  std::vector<Member> members;
  bool is_open = false;
  bool is_nested = false;
  std::string pending;

  static bool refuse(Code code) {
    code = json::error::syntax;
    return false;
  }
  bool hold(Text part) {
    pending.append(part);
    return true;
  }
  bool set(Text part, bool is_number, Code code) {
    if (members.empty()) return refuse(code);
    members.back().text = std::exchange(pending, {}).append(part);
    members.back().is_number = is_number;
    return true;
  }
  bool nest(Code code) {
    is_nested = is_open;
    return refuse(code);
  }

  bool on_object_begin(Code code) { return !std::exchange(is_open, true) || nest(code); }
  bool on_array_begin(Code code) { return nest(code); }
  bool on_key_part(Text part, std::size_t, Code) { return hold(part); }
  bool on_key(Text part, std::size_t, Code) {
    members.push_back({std::exchange(pending, {}).append(part)});
    return true;
  }
  bool on_string_part(Text part, std::size_t, Code) { return hold(part); }
  bool on_string(Text part, std::size_t, Code code) { return set(part, false, code); }
  bool on_number_part(Text part, Code) { return hold(part); }
  bool on_int64(std::int64_t, Text part, Code code) { return set(part, true, code); }
  bool on_uint64(std::uint64_t, Text part, Code code) { return set(part, true, code); }
  bool on_double(double, Text part, Code code) { return set(part, true, code); }
  static bool on_bool(bool, Code code) { return refuse(code); }
  static bool on_null(Code) { return true; }
  static bool on_document_begin(Code) { return true; }
  static bool on_document_end(Code) { return true; }
  static bool on_object_end(std::size_t, Code) { return true; }
  static bool on_array_end(std::size_t, Code) { return true; }
  static bool on_comment_part(Text, Code) { return true; }
  static bool on_comment(Text, Code) { return true; }
};

// Removes a fixed field from `members`.
std::string take(std::vector<Member>& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &Member::name);
  if (found == members.end()) throw DecodeError{"a record has no " + std::string{name}};
  std::string text = found->text.value_or("");
  members.erase(found);
  return text;
}

// MaxScale keeps these in a signed 32-bit integer, which wraps.
template <typename Number>
Number take_number(std::vector<Member>& members, std::string_view name) {
  const std::string text = take(members, name);
  if (const auto number = parse_number<Number>(text)) return *number;
  if (const auto wrapped = parse_number<std::int32_t>(text)) {
    return static_cast<std::uint32_t>(*wrapped);
  }
  throw DecodeError{"a record's " + std::string{name} + " is not a whole number in range"};
}

Record::Type take_type(std::vector<Member>& members) {
  const std::string name = take(members, "event_type");
  if (name == "insert") return Record::Type::insert;
  if (name == "update_before") return Record::Type::update_before;
  if (name == "update_after") return Record::Type::update_after;
  if (name == "delete") return Record::Type::remove;
  throw DecodeError{"a record has an unknown event_type"};
}

bool fits(const Member& member, const Column& column) {
  return member.name == column.name &&
         (!member.text || member.is_number == (column.type == ColumnType::decimal));
}

// Records may come before any schema, or disagree with it. The record wins.
TableSchema schema_for(const std::vector<Member>& members, const TableName& table,
                       const SchemaPtr& declared) {
  std::map<std::string_view, const Column*> known;
  if (declared) {
    for (const Column& column : declared->columns) known[column.name] = &column;
  }
  TableSchema schema{.name = table, .version = declared ? declared->version : 0};
  for (const Member& member : members) {
    const Column* column = known[member.name];
    schema.columns.push_back(
        column != nullptr && fits(member, *column)
            ? *column
            : Column{.name = member.name,
                     .type = member.is_number ? ColumnType::decimal : ColumnType::text,
                     .declared = {member.is_number ? "decimal" : "varchar"}});
  }
  return schema;
}

template <typename T>
T member_or(const json::value& object, std::string_view name, T absent) {
  const json::value* member = object.as_object().if_contains(name);
  return member != nullptr ? json::value_to<T>(*member) : absent;
}

// The type is `["null", T]`, or before 2.2.17 just T. There was no `real_type` before 2.0.6.
Column column_of(const json::value& field) {
  static const std::map<std::string, std::string, std::less<>> numbers{
      {"int", "int"}, {"long", "bigint"}, {"float", "float"}, {"double", "double"}};
  const json::value& given = field.at("type");
  const json::value& type = given.is_array() ? given.at(1) : given;
  const auto number = numbers.find(std::string_view{type.is_string() ? type.get_string() : ""});
  const bool is_number = number != numbers.end();
  const std::string implied = is_number ? number->second : type == "bytes" ? "blob" : "varchar";
  return {.name = json::value_to<std::string>(field.at("name")),
          .type = is_number ? ColumnType::decimal : ColumnType::text,
          .declared = {member_or(field, "real_type", implied), member_or(field, "length", -1),
                       member_or(field, "unsigned", false)}};
}

}  // namespace

std::vector<Value> Record::values() const {
  std::vector<Value> values;
  values.reserve(cells.size());
  for (const auto& cell : cells) values.push_back(cell ? Value::of_bytes(*cell) : Value{});
  return values;
}

std::optional<Record> LineReader::read(std::string_view line) {
  json::basic_parser<FlatObject> parser{json::parse_options{}};
  json::error_code error;
  const std::size_t used = parser.write_some(false, line.data(), line.size(), error);
  if (parser.handler().is_nested) {
    read_schema(line);
    return std::nullopt;
  }
  if (error || used != line.size()) throw DecodeError{"a line is not one JSON object in UTF-8"};

  std::vector<Member>& members = parser.handler().members;
  Record record{.gtid = {take_number<std::uint32_t>(members, "domain"),
                         take_number<std::uint32_t>(members, "server_id"),
                         take_number<std::uint64_t>(members, "sequence")},
                .event_number = take_number<std::uint64_t>(members, "event_number"),
                .timestamp = take_number<std::uint32_t>(members, "timestamp"),
                .type = take_type(members)};
  if (!schema_ || !std::ranges::equal(members, schema_->columns, fits)) {
    schema_ = std::make_shared<const TableSchema>(schema_for(members, table_, schema_));
  }
  record.schema = schema_;
  for (Member& member : members) record.cells.push_back(std::move(member.text));
  return record;
}

void LineReader::read_schema(std::string_view line) try {
  if (line.size() > max_schema_bytes) throw DecodeError{"too long"};
  const json::value document = json::parse(line);
  TableSchema schema{.name = table_, .version = member_or(document, "version", 0U)};
  for (const json::value& field : document.at("fields").as_array()) {
    const std::string_view name = field.at("name").as_string();
    if (std::ranges::count(fixed_fields, name) == 0) schema.columns.push_back(column_of(field));
  }
  schema_ = std::make_shared<const TableSchema>(std::move(schema));
} catch (const std::exception&) {
  throw DecodeError{"a line is neither a record nor a schema"};
}

}  // namespace tailrace::maxscale
