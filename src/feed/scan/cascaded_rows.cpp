#include "feed/scan/cascaded_rows.h"

#include <algorithm>

#include "base/text/text.h"
#include "feed/scan/changed_keys.h"

namespace tailrace {
namespace {

// A foreign key compares text by its collation, which we do not know. Printable ASCII can be equal
// only if it is so without letter case and trailing spaces.
struct KeySpelling {
  std::string exact;
  std::string loose;
  bool has_text = false;
  bool has_odd_text = false;

  void add(const Column& column, const Value& value) {
    append_stored(exact, value);
    if (column.type != ColumnType::text) return append_stored(loose, value);
    const Bytes text = value.as_bytes();
    has_text = true;
    has_odd_text |= std::ranges::any_of(text, [](char c) { return c < ' ' || c > '~'; });
    append_stored(loose,
                  Value::of_bytes(lower_case(text.substr(0, text.find_last_not_of(' ') + 1))));
  }
};

bool is_same_column(const Column& a, const Column& b) {
  return equal_ignoring_case(a.name, b.name);
}

}  // namespace

bool CascadedRows::add(const Notice& cascade) {
  const auto is_null = [](const ColumnValue& each) { return each.value.is_null(); };
  if (cascade.where.empty() || bytes_ > most_window_bytes) return false;
  const bool sets_null = !cascade.set.empty();
  if (sets_null &&
      (cascade.set.size() != cascade.where.size() || !std::ranges::all_of(cascade.set, is_null))) {
    return false;
  }
  std::vector<Column> columns;
  KeySpelling spelling;
  for (const auto& [column, value] : cascade.where) {
    columns.push_back(*column);
    spelling.add(*column, value);
  }

  Key* own = nullptr;
  for (Key& key : keys_) {
    if (key.sets_null == sets_null && std::ranges::equal(key.columns, columns, is_same_column)) {
      own = &key;
    } else if ((key.sets_null || sets_null) &&
               std::ranges::find_first_of(columns, key.columns, is_same_column) != columns.end()) {
      return false;  // One key's NULL hides a row from the other, so their order would matter.
    }
  }
  if (own == nullptr) own = &keys_.emplace_back(Key{std::move(columns), sets_null});
  bytes_ += 2 * (spelling.exact.size() + bytes_per_set_entry);
  own->has_odd_text |= spelling.has_odd_text;
  own->values.insert(std::move(spelling.exact));
  if (spelling.has_text) own->loose_values.insert(std::move(spelling.loose));
  return true;
}

std::optional<Row> CascadedRows::apply(const TableSchema& schema, Row row) {
  row_.assign(row.begin(), row.end());
  for (Key& key : keys_) {
    if (!matches(key, schema, row)) continue;
    if (!key.sets_null) return std::nullopt;
    for (const std::size_t slot : key.slots) row_[slot] = Value{};
  }
  return row_;
}

bool CascadedRows::matches(Key& key, const TableSchema& schema, Row row) {
  while (key.slots.size() < key.columns.size()) {
    const Column& logged = key.columns[key.slots.size()];
    const std::optional<std::size_t> slot = schema.find(logged.name);
    if (!slot || schema.columns[*slot].type != logged.type) {
      has_doubt_ = true;
      return false;
    }
    key.slots.push_back(*slot);
  }
  KeySpelling spelling;
  for (const std::size_t slot : key.slots) {
    if (row[slot].is_null()) return false;
    spelling.add(schema.columns[slot], row[slot]);
  }
  if (key.values.contains(spelling.exact)) return true;
  has_doubt_ |=
      spelling.has_odd_text || key.has_odd_text || key.loose_values.contains(spelling.loose);
  return false;
}

}  // namespace tailrace
