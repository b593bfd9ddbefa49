#include "format/debezium/column_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::debezium {
namespace {

// db.table:a,b;db.other:c
std::vector<java::NameList> read_key_parts(Settings& settings) {
  constexpr std::string_view name = "message.key.columns";
  std::vector<java::NameList> parts;
  const std::string text = settings.take_text(name).value_or("");
  for (const std::string_view entry : split(text, ';')) {
    if (trim(entry).empty()) continue;
    const Cut table = cut(trim(entry), ':');
    if (!table.after) settings.refuse(name, "entries like db.table:a,b with ; between them");
    for (const std::string_view column : split(*table.after, ',')) {
      parts.emplace_back(std::vector{fmt::format("{}.{}", table.before, column)}, name);
    }
  }
  return parts;
}

std::string full_name_of(const TableName& table, std::string_view column) {
  return fmt::format("{}.{}", table.text(), column);
}

}  // namespace

ColumnRules::ColumnRules(Settings& settings, const Properties& secrets)
    : included_{java::take_expressions(settings, "column.include.list"), "column.include.list"},
      excluded_{java::take_expressions(settings, "column.exclude.list"), "column.exclude.list"},
      key_parts_{read_key_parts(settings)} {
  if (!included_.empty() && !excluded_.empty()) {
    throw UsageError{"column.include.list and column.exclude.list exclude each other",
                     Fix{"leave one out"}};
  }
  for (const std::string& name : settings.rest()) {
    if (auto mask = Mask::read(name, settings, secrets)) masks_.push_back(std::move(*mask));
  }
}

std::vector<std::size_t> ColumnRules::key_of(const TableSchema& schema) const {
  std::vector<std::size_t> key;
  for (const java::NameList& part : key_parts_) {
    for (std::size_t i = 0; i < schema.columns.size(); ++i) {
      if (std::ranges::count(key, i) == 0 &&
          part.has(full_name_of(schema.name, schema.columns[i].name))) {
        key.push_back(i);
      }
    }
  }
  return key.empty() ? schema.key : key;
}

bool ColumnRules::is_listed(const TableName& table, const Column& column) const {
  const std::string name = full_name_of(table, column.name);
  const auto is_excluded = [&](const std::string& each) { return excluded_.has(each); };
  return included_.allows(name) && !is_excluded(name) &&
         std::ranges::none_of(column.former_names, is_excluded);
}

bool ColumnRules::conceals(const TableName& table, std::string_view column) const {
  const std::string name = full_name_of(table, column);
  return excluded_.has(name) ||
         std::ranges::any_of(masks_, [&](const Mask& mask) { return mask.columns_.has(name); });
}

// Of two masks Debezium applies one, which may be the weaker.
const Mask* ColumnRules::mask_of(const std::string& full_name) const {
  const Mask* first = nullptr;
  for (const Mask& each : masks_) {
    if (!each.columns_.has(full_name)) continue;
    if (first != nullptr) {
      throw Error{fmt::format("both {} and {} match {}", first->name_, each.name_, full_name),
                  Fix{"narrow one of them"}};
    }
    first = &each;
  }
  return first;
}

void ColumnRules::mask(const TableName& table, const Column& column, bool has_schemas,
                       Node& node) const {
  const std::string name = full_name_of(table, column.name);
  const Mask* strictest = mask_of(name);
  for (const std::string& former : column.former_names) {
    const Mask* other = mask_of(former);
    if (other == nullptr) continue;
    if (strictest == nullptr ||
        std::pair{other->kind_, strictest->length_} > std::pair{strictest->kind_, other->length_})
      strictest = other;
  }
  if (strictest != nullptr) strictest->fit(name, column, has_schemas, node);
}

}  // namespace tailrace::debezium
