#include "format/avro/schema_outline.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::avro {
namespace {

namespace json = boost::json;
using Fields = std::vector<SchemaOutline::Field>;

constexpr std::size_t max_schema_depth = 64;
constexpr std::size_t most_changes_told = 8;

void add_field(Fields& fields, const std::string& record, const std::string& name,
               const json::value& type);

// Adds the fields of any record in `type` to `fields`.
std::string describe_type(const json::value& type, const std::string& path, Fields& fields) {
  if (const json::string* word = type.if_string()) {
    const std::string_view name = *word;
    return std::string{name.substr(name.rfind('.') + 1)};
  }
  if (const json::array* branches = type.if_array()) {
    std::vector<std::string> words;
    for (const json::value& branch : *branches)
      words.push_back(describe_type(branch, path, fields));
    return join(words, " or ");
  }
  const json::object& members = type.as_object();
  std::string word = describe_type(members.at("type"), path, fields);
  if (word == "array") return "array of " + describe_type(members.at("items"), path, fields);
  if (word == "record") {
    for (const json::value& field : members.at("fields").as_array()) {
      add_field(fields, path, std::string{field.at("name").as_string()}, field.at("type"));
    }
  }
  const json::value* logical = members.if_contains("logicalType");
  if (logical == nullptr) {
    // Only this tells Debezium's milliseconds from its microseconds.
    const json::value* named = word == "record" ? nullptr : members.if_contains("connect.name");
    return named == nullptr ? word : std::string{named->as_string()};
  }
  if (*logical != "decimal") return std::string{logical->as_string()};
  const json::value* scale = members.if_contains("scale");
  return fmt::format("decimal({},{})", json::serialize(members.at("precision")),
                     scale != nullptr ? json::serialize(*scale) : "0");
}

void add_field(Fields& fields, const std::string& record, const std::string& name,
               const json::value& type) {
  const std::size_t index = fields.size();
  fields.push_back({record, name, ""});
  std::string described = describe_type(type, record + "/" + name, fields);
  fields[index].type = std::move(described);
}

const SchemaOutline::Field* counterpart(const Fields& among, const SchemaOutline::Field& field) {
  const auto found = std::ranges::find_if(among, [&](const SchemaOutline::Field& each) {
    return each.name == field.name && each.record == field.record;
  });
  return found == among.end() ? nullptr : &*found;
}

std::string describe_change(std::string_view from, std::string_view to) {
  constexpr std::string_view optional = "null or ";
  if (from.starts_with(optional) && to.starts_with(optional)) {
    from.remove_prefix(optional.size());
    to.remove_prefix(optional.size());
  }
  return fmt::format("changes from {} to {}", from, to);
}

}  // namespace

SchemaOutline::SchemaOutline(std::string_view text) try {
  json::parse_options options;
  options.max_depth = max_schema_depth;
  add_field(fields_, "", "", json::parse(text, {}, options));
} catch (const std::exception&) {  // Boost.JSON throws several kinds.
  throw DecodeError{"a schema is not valid Avro"};
}

bool SchemaOutline::has_only(std::string_view names) const {
  const std::vector<std::string_view> allowed = split(names, ' ');
  return fields_.size() > 1 &&
         std::all_of(fields_.begin() + 1, fields_.end(), [&](const Field& field) {
           return std::ranges::count(allowed, field.name) != 0;
         });
}

// A changed type comes first, as registries refuse little else by default.
std::string SchemaOutline::changes_since(const SchemaOutline& earlier) const {
  std::vector<std::string> changes;
  const auto tell = [&](const Field& field, std::string_view what) {
    const std::string change = field.name.empty() ? fmt::format("the whole {}", what)
                                                  : fmt::format("column {} {}", field.name, what);
    if (changes.size() < most_changes_told && std::ranges::count(changes, change) == 0)
      changes.push_back(change);
  };
  for (const Field& field : fields_) {
    const Field* old = counterpart(earlier.fields_, field);
    if (old != nullptr && old->type != field.type)
      tell(field, describe_change(old->type, field.type));
  }
  for (const Field& field : fields_) {
    if (counterpart(earlier.fields_, field) == nullptr) tell(field, "is new");
  }
  for (const Field& field : earlier.fields_) {
    if (counterpart(fields_, field) == nullptr) tell(field, "is gone");
  }
  return join(changes, ", ");
}

}  // namespace tailrace::avro
