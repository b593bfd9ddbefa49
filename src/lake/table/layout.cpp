#include "lake/table/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "base/text/text.h"
#include "change/table_filter.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;
using parquet::Field;
using parquet::Type;

constexpr std::pair<Type, std::string_view> plain_types[] = {
    {Type::int32, "int"},     {Type::int64, "long"},
    {Type::float32, "float"}, {Type::float64, "double"},
    {Type::date, "date"},     {Type::timestamp, "timestamp"},
    {Type::string, "string"}, {Type::timestamptz, "timestamptz"},
    {Type::binary, "binary"}, {Type::float_list, "list<float>"}};

bool read_type(const json::value& type, Field& field) {
  if (const json::object* list = type.if_object()) {
    if (list->at("type") != "list" || list->at("element") != "float") return false;
    field.type = Type::float_list;
    field.element_id = list->at("element-id").to_number<int>();
    return true;
  }
  const std::string_view word = type.as_string();
  const auto* plain =
      std::ranges::find(plain_types, word, &std::pair<Type, std::string_view>::second);
  if (plain != std::end(plain_types)) {
    field.type = plain->first;
    return true;
  }
  constexpr std::string_view opening = "decimal(";
  if (!word.starts_with(opening) || !word.ends_with(')')) return false;
  const auto sizes = split(word.substr(opening.size(), word.size() - opening.size() - 1), ',');
  field.type = Type::decimal;
  field.precision = parse_number<unsigned>(trim(sizes.front())).value_or(0);
  field.scale = parse_number<unsigned>(trim(sizes.back())).value_or(0);
  return field.precision != 0;
}

bool reads_as(const Field& old, const Field& now) {
  if (old.type == Type::int32 && now.type == Type::int64) return true;
  if (old.type == Type::float32 && now.type == Type::float64) return true;
  return old.type == now.type && old.scale == now.scale && old.precision <= now.precision;
}

std::vector<std::string> key_names(const Layout& layout) {
  std::vector<std::string> names;
  if (layout.key.empty()) return names;
  for (const Field& field : layout.identifying_fields()) names.push_back(field.name);
  return names;
}

// The name that a column had before, unless the name has passed to a new column.
std::optional<std::string> former_name(const std::string& name, const Renaming& renaming) {
  for (const auto& [from, to] : renaming.columns) {
    if (to == name) return from;
  }
  const auto is_it = [&](const std::string& other) { return fold_case(other) == fold_case(name); };
  if (std::ranges::any_of(renaming.columns, is_it, &Renaming::ColumnRename::from) ||
      std::ranges::any_of(renaming.dropped_columns, is_it))
    return std::nullopt;
  return name;
}

}  // namespace

std::string type_name(const Field& field) {
  if (field.type == Type::decimal)
    return fmt::format("decimal({}, {})", field.precision, field.scale);
  return std::string{
      std::ranges::find(plain_types, field.type, &std::pair<Type, std::string_view>::first)
          ->second};
}

Layout Layout::parse(const json::object& schema, std::vector<int> key, int last_id) {
  Layout layout{.key = std::move(key), .last_id = last_id};
  for (const json::value& each : schema.at("fields").as_array()) {
    Field& field = layout.fields.emplace_back();
    field.name = each.at("name").as_string();
    field.id = each.at("id").to_number<int>();
    field.is_required = each.at("required").as_bool();
    if (!read_type(each.at("type"), field)) {
      throw DecodeError{fmt::format("its column {} has the type {}, which tailrace does not write",
                                    field.name, json::serialize(each.at("type")))};
    }
  }
  return layout;
}

json::object Layout::schema() const {
  json::array list;
  for (const Field& field : fields) {
    json::value type = json::string{type_name(field)};
    if (field.type == Type::float_list) {
      type = json::object{{"type", "list"},
                          {"element-id", field.element_id},
                          {"element", "float"},
                          {"element-required", false}};
    }
    list.push_back(json::object{
        {"id", field.id}, {"name", field.name}, {"required", field.is_required}, {"type", type}});
  }
  json::object schema{{"type", "struct"}, {"fields", std::move(list)}};
  if (!key.empty() && std::ranges::all_of(identifying_fields(), &Field::is_required))
    schema["identifier-field-ids"] = json::value_from(key);
  return schema;
}

const Field* Layout::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

std::vector<Field> Layout::identifying_fields() const {
  std::vector<Field> chosen = key.empty() ? fields : std::vector<Field>{};
  std::ranges::sort(chosen, {}, &Field::id);
  for (const int id : key) {
    const auto found = std::ranges::find(fields, id, &Field::id);
    if (found != fields.end()) chosen.push_back(*found);
  }
  return chosen;
}

bool Layout::is_like(const Layout& other) const {
  return key_names(*this) == key_names(other) &&
         std::ranges::equal(fields, other.fields, [](const Field& a, const Field& b) {
           return a.name == b.name && a.type == b.type && a.precision == b.precision &&
                  a.scale == b.scale;
         });
}

Evolution evolve(const Layout& from, Layout wanted, const Renaming& renaming,
                 const TableSchema& before) {
  Evolution next{{.key = wanted.key, .last_id = from.last_id}};
  Layout& layout = next.layout;
  for (Field& field : wanted.fields) {
    const std::optional<std::string> former = former_name(field.name, renaming);
    const Field* old = former ? from.find(*former) : nullptr;
    if (former && old == nullptr) {
      // DDL may spell a name in another letter case.
      const auto alike = std::ranges::find(from.fields, fold_case(*former),
                                           [](const Field& each) { return fold_case(each.name); });
      if (alike != from.fields.end()) old = &*alike;
    }
    const bool is_kept = old != nullptr && reads_as(*old, field) &&
                         std::ranges::count(layout.fields, old->id, &Field::id) == 0;
    const bool is_new =
        !former || (old == nullptr && *former == field.name && !before.find(field.name));
    next.keeps_rows &= is_kept || is_new;
    const int id = is_kept ? old->id : ++layout.last_id;
    if (field.type == Type::float_list)
      field.element_id = is_kept ? old->element_id : ++layout.last_id;
    const auto in_key = std::ranges::find(wanted.key, field.id);
    if (in_key != wanted.key.end()) layout.key[in_key - wanted.key.begin()] = id;
    field.id = id;
    layout.fields.push_back(std::move(field));
  }
  next.keeps_rows &= layout.key == from.key;
  return next;
}

}  // namespace tailrace::lake
