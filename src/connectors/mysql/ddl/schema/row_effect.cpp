#include "connectors/mysql/ddl/schema/row_effect.h"

#include <algorithm>
#include <array>
#include <map>

#include "connectors/mysql/ddl/schema/added_value.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

// From 1 for TINYINT; 0 for what is no integer.
std::ptrdiff_t integer_rank(const DeclaredColumn& column) {
  constexpr std::array<std::string_view, 5> types{"tinyint", "smallint", "mediumint", "int",
                                                  "bigint"};
  const auto* found = std::ranges::find(types, column.type);
  return found == types.end() ? 0 : found - types.begin() + 1;
}

std::uint64_t blob_capacity(const DeclaredColumn& column) {
  return (std::uint64_t{1} << (8 * column.blob_size())) - 1;
}

bool keeps_strings(const DeclaredColumn& old, const DeclaredColumn& now, Flavor flavor) {
  const bool is_recoded = old.charset != now.charset;
  if (old.is_text() != now.is_text() || old.is_json != now.is_json) return false;
  if (is_recoded && (now.charset != "utf8mb4" || old.charset.empty())) return false;
  // A CHAR loses trailing spaces, and a BINARY gains zeros.
  if (now.type == "char" && old.type != "char") return false;
  if (now.type == "binary") return old.type == "binary" && old.length == now.length;
  const std::uint64_t characters = old.blob_size() != 0 ? blob_capacity(old) : old.length;
  if (now.blob_size() == 0) return now.length >= characters;
  if (now.blob_size() == 4) return true;
  const bool keeps_bytes = old.blob_size() != 0 && (!is_recoded || old.charset == "utf8mb3");
  return blob_capacity(now) >=
         characters * (keeps_bytes ? 1 : std::max(now.bytes_per_character(flavor), 1U));
}

// Values go by label, and a SET shows its labels in their order.
bool keeps_labels(const DeclaredColumn& old, const DeclaredColumn& now) {
  if (old.charset != now.charset && now.charset != "utf8mb4") return false;
  if (old.charset == "binary" && now.charset != "binary") return false;
  std::map<std::string_view, std::size_t> places;
  for (const std::string& label : now.labels) places.emplace(label, places.size());
  std::size_t last = 0;
  return std::ranges::all_of(old.labels, [&](const std::string& label) {
    const auto place = places.find(label);
    return place != places.end() &&
           (old.type == "enum" || std::exchange(last, place->second) <= place->second);
  });
}

// Whether every value of `old` reads the same as a value of `now`.
bool keeps_type(const DeclaredColumn& old, const DeclaredColumn& now, Flavor flavor) {
  if (integer_rank(old) != 0 && integer_rank(now) != 0) {
    if (old.is_unsigned == now.is_unsigned) return integer_rank(now) >= integer_rank(old);
    return old.is_unsigned && integer_rank(now) > integer_rank(old);
  }
  if (old.is_string() && now.is_string()) return keeps_strings(old, now, flavor);
  if (old.type != now.type || (now.is_unsigned && !old.is_unsigned)) return false;
  if (old.has_labels()) return keeps_labels(old, now);
  if (old.type == "decimal") return now.scale == old.scale && now.length >= old.length;
  if (old.type.find("time") != std::string::npos) return now.scale >= old.scale;
  return old.length == now.length && old.scale == now.scale;
}

bool keeps_values(const DeclaredColumn& old, const DeclaredColumn& now, Flavor flavor,
                  bool is_strict) {
  // A TIMESTAMP takes the time for NULL, and AUTO_INCREMENT a number for NULL or 0, in any mode.
  const bool may_replace_null =
      now.not_null && !old.not_null && (!is_strict || now.type == "timestamp");
  return !may_replace_null && (old.is_auto_increment || !now.is_auto_increment) &&
         (now.generated.empty() || old.generated == now.generated) && keeps_type(old, now, flavor);
}

// Each number stays exactly the same, although it is then shown with more digits.
bool only_widens_float(DeclaredColumn old, const DeclaredColumn& now, Flavor flavor,
                       bool is_strict) {
  if (old.type != "float" || old.length != 0 || !old.generated.empty()) return false;
  old.type = "double";
  return keeps_values(old, now, flavor, is_strict);
}

bool is_all_null(const DeclaredColumn& added) {
  return !added.not_null && added.default_kind == DeclaredColumn::Default::none &&
         added.generated.empty() && !added.is_auto_increment;
}

std::vector<unsigned> key_ids(const DeclaredTable& table) {
  std::vector<unsigned> ids;
  for (const std::size_t i : table.key()) ids.push_back(table.columns[i].id);
  return ids;
}

void note_inputs(const DeclaredColumn& column, const DeclaredTable& table, SchemaChange& change) {
  const bool has_expression = column.default_kind == DeclaredColumn::Default::expression;
  const SqlContext context;
  for (SqlTokens sql{has_expression ? column.default_text : column.generated, context};
       !sql.at_end();) {
    const std::optional<std::string> word = sql.take_text();
    if (!word) sql.next();
    if (const DeclaredColumn* input = word ? table.find(*word) : nullptr)
      change.computed.push_back({input->name, column.name});
  }
}

void note_added_value(const DeclaredColumn& added, Flavor flavor, SchemaChange& change) {
  const auto column = change.after ? change.after->find(added.name) : std::nullopt;
  if (!column) return;
  if (auto value = added_value(added, change.after->columns[*column], flavor))
    change.added_values[added.name] = std::move(*value);
}

}  // namespace

void compare_rows(const DeclaredTable& before, const DeclaredTable& after, bool is_strict,
                  SchemaChange& change) {
  const std::vector<unsigned> key = key_ids(after);
  std::map<unsigned, const DeclaredColumn*> gone;
  for (const DeclaredColumn& column : before.columns) gone[column.id] = &column;
  change.changes_keys = key != key_ids(before);
  bool has_new_values = false;
  for (const DeclaredColumn& column : after.columns) {
    const auto old = gone.extract(column.id);
    const bool is_kept = old.empty() ? is_all_null(column) && before.find(column.name) == nullptr
                                     : keeps_values(*old.mapped(), column, after.flavor, is_strict);
    if (!is_kept || (!old.empty() && old.mapped()->name != column.name))
      change.changed_columns.push_back(column.name);
    if (!is_kept &&
        (old.empty() || !only_widens_float(*old.mapped(), column, after.flavor, is_strict)))
      change.rewritten_columns.push_back(column.name);
    change.changes_keys |= !is_kept && std::ranges::count(key, column.id) != 0;
    has_new_values |= !is_kept && !old.empty();
    if (!is_kept) note_inputs(column, after, change);
    // An online schema change copies values by their columns' names.
    if (!is_kept && old.empty() && before.find(column.name) == nullptr)
      note_added_value(column, after.flavor, change);
  }
  // An expression may be over a column whose values have changed.
  for (const DeclaredColumn& column : after.columns) {
    if (!has_new_values || column.generated.empty()) continue;
    change.changed_columns.push_back(column.name);
    change.rewritten_columns.push_back(column.name);
  }
  for (const auto& [id, column] : gone) change.changed_columns.push_back(column->name);
  change.effect = change.changes_keys || !change.changed_columns.empty()
                      ? SchemaChange::Effect::values_changed
                      : SchemaChange::Effect::rows_kept;
}

void note_generated(const DeclaredTable& table, SchemaChange& change) {
  for (const DeclaredColumn& column : table.columns) {
    if (!column.generated.empty()) note_inputs(column, table, change);
  }
}

Renaming renaming_since_creation(const DeclaredTable& working) {
  Renaming renaming;
  for (std::size_t i = 0; i < working.first_names.size(); ++i) {
    const std::string& first = working.first_names[i];
    const auto column = std::ranges::find(working.columns, i + 1, &DeclaredColumn::id);
    if (column == working.columns.end()) {
      renaming.dropped_columns.push_back(first);
    } else if (column->name != first) {
      renaming.columns.push_back({first, column->name});
    }
  }
  return renaming;
}

DeclaredTable as_heir(DeclaredTable working, const DeclaredTable* replaced) {
  const std::vector<std::string> first_names = std::exchange(working.first_names, {});
  if (replaced == nullptr) return working;
  working.last_id = replaced->last_id;
  for (DeclaredColumn& column : working.columns) {
    const DeclaredColumn* old =
        column.id <= first_names.size() ? replaced->find(first_names[column.id - 1]) : nullptr;
    column.id = old != nullptr ? old->id : ++working.last_id;
  }
  return working;
}

bool has_new_unique_key(const DeclaredTable& before, const DeclaredTable& after) {
  const auto parts_of = [](const DeclaredTable& table, const DeclaredIndex& index) {
    std::set<std::pair<unsigned, unsigned>> parts;
    for (const DeclaredIndex::Part& part : index.parts) {
      const DeclaredColumn* column = table.find(part.column);
      parts.emplace(column != nullptr ? column->id : 0, part.prefix);
    }
    return parts;
  };
  return std::ranges::any_of(after.indexes, [&](const DeclaredIndex& index) {
    return index.is_unique() && std::ranges::none_of(before.indexes, [&](const DeclaredIndex& old) {
             return old.is_unique() &&
                    std::ranges::includes(parts_of(after, index), parts_of(before, old));
           });
  });
}

}  // namespace tailrace::mysql
