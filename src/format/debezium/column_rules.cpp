#include "format/debezium/column_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/java/wildcards.h"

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

std::string full_name_of(const TableName& table, const std::string& column) {
  return table.text() + "." + column;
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
  conceal(java::take_expressions(settings, "column.exclude.list"), "column.exclude.list");
  for (const std::string& name : settings.rest()) {
    std::optional<Mask> mask = Mask::read(name, settings, secrets);
    if (!mask) continue;
    conceal(mask->expressions_, name);
    masks_.push_back(std::move(*mask));
  }
}

void ColumnRules::conceal(const std::vector<std::string>& expressions, std::string_view setting) {
  const auto patterns = java::column_patterns_of(expressions);
  if (!patterns) {
    throw UsageError{fmt::format("the columns of {} do not go into wildcards", setting),
                     Fix{"name them as db.table.column, with .* and (a|b) at most"}};
  }
  concealed_.insert(concealed_.end(), patterns->begin(), patterns->end());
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

bool ColumnRules::is_listed(const TableName& table, const std::string& column) const {
  const std::string name = full_name_of(table, column);
  return included_.allows(name) && !excluded_.has(name);
}

bool ColumnRules::conceals(const TableName& table, const std::string& column) const {
  const std::string name = full_name_of(table, column);
  return excluded_.has(name) ||
         std::ranges::any_of(masks_, [&](const Mask& mask) { return mask.columns_.has(name); });
}

// Of two masks Debezium applies one, which may be the weaker.
void ColumnRules::mask(const TableName& table, const Column& column, bool has_schemas,
                       Node& node) const {
  const std::string name = full_name_of(table, column.name);
  const Mask* first = nullptr;
  for (const Mask& each : masks_) {
    if (!each.columns_.has(name)) continue;
    if (first != nullptr) {
      throw Error{fmt::format("both {} and {} match {}", first->name_, each.name_, name),
                  Fix{"narrow one of them"}};
    }
    first = &each;
  }
  if (first != nullptr) first->fit(name, column, has_schemas, node);
}

}  // namespace tailrace::debezium
