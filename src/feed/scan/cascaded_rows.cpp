#include "feed/scan/cascaded_rows.h"

#include <algorithm>

#include "base/text/text.h"
#include "change/packed_row.h"
#include "feed/scan/changed_keys.h"

namespace tailrace {
namespace {

bool is_same_column(const Column& a, const Column& b) {
  return equal_ignoring_case(a.name, b.name);
}

}  // namespace

// A foreign key compares text by its collation, which we do not know. Printable ASCII can be equal
// only if it is so without letter case and trailing spaces.
struct CascadedRows::KeySpelling {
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
  add_value(*own, spelling);
  return true;
}

void CascadedRows::add_value(Key& key, const KeySpelling& spelling) {
  bytes_ += 2 * (spelling.exact.size() + bytes_per_set_entry);
  key.has_odd_text |= spelling.has_odd_text;
  key.values.insert(spelling.exact);
  if (spelling.has_text) key.loose_values.insert(spelling.loose);
}

bool CascadedRows::add(const Cascade& cascade) {
  auto key = std::ranges::find(watched_keys_, cascade.columns, &Key::columns);
  if (key == watched_keys_.end()) key = watched_keys_.insert(key, {cascade.columns});
  std::vector<Value> row(cascade.columns.size());
  for (const std::string& packed : cascade.where) {
    unpack(packed, row);
    KeySpelling spelling;
    for (std::size_t i = 0; i < row.size(); ++i) spelling.add(cascade.columns[i], row[i]);
    add_value(*key, spelling);
  }
  return bytes_ <= most_window_bytes;
}

bool CascadedRows::may_have_changed(Chunk& chunk) {
  if (watched_keys_.empty()) return false;
  while (const std::optional<Row> row = chunk.next()) {
    for (Key& key : watched_keys_) {
      if (matches(key, *chunk.schema, *row) || has_doubt_) return true;
    }
  }
  chunk.rewind();
  return false;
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
